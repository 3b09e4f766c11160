/* The new program inherits the kernel thread's mask and pending signals, so for the length of the
 * call those are the Thread's, and no kick may arrive: it would be fatal there. */
#include "shim/thread/exec.h"

#include "runtime/home.h"
#include "runtime/kick.h"
#include "runtime/machine.h"
#include "shim/signal/action.h"
#include "shim/signal/deliver.h"
#include "shim/signal/lend.h"
#include "shim/signal/process.h"

/* Returns only on failure. */
static long attempt(Call *call)
{
    Thread *thread = call->thread;
    M *m = m_current();
    m_lock_all(); /* Holds off errands. */
    kick_hold_off(m);
    action_lock();
    action_expose_ignored(true);
    real_mask(SIG_SETMASK, PEEK(thread->mask));
    SignalSet lent = lend_out(thread, ALL_SIGNALS);
    long error = arch_syscall_unless(call->number, call->arg, &thread->g.context.attention,
                                     ATTENTION_SIGNAL);
    real_mask(SIG_BLOCK, ~RESERVED_SIGNALS);
    lend_reclaim(thread, lent);
    real_mask(SIG_UNBLOCK, RESERVED_SIGNALS);
    action_expose_ignored(false);
    action_unlock();
    kick_allow(m);
    m_unlock_all();
    return error;
}

long sys_exec(Call *call)
{
    Thread *thread = call->thread;
    /* The leader holds what the process was given at its start, such as a parent-death signal. */
    bool has_home = PEEK(thread->g.home);
    long error;
    if (has_home)
        home_visit();
    do {
        call_enter(CALL_MAY_BLOCK);
        error = attempt(call);
        call_leave();
        if (error != RESTART_ALWAYS && error != RESTART_IF_ALLOWED)
            break;
        error = RESTART_ALWAYS;
        process_route_arrivals();
    } while (!signal_is_due(thread));
    if (has_home)
        home_unpin();
    return error;
}
