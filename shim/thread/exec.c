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
#include "shim/trace/timeline.h"

static long call_kernel(Call *call)
{
    return arch_syscall_unless(call->number, call->arg, &call->thread->g.context.attention,
                               ATTENTION_SIGNAL);
}

/* While the kernel ignores a reserved signal, no other thread may trap or need a kick. */
static long call_with_ignored(Call *call, M *all)
{
    kick_freeze_others(all);
    action_expose_ignored(true);
    long error = call_kernel(call);
    action_expose_ignored(false);
    kick_thaw();
    return error;
}

/* Returns only on failure. */
static long attempt(Call *call)
{
    Thread *thread = call->thread;
    M *m = m_current();
    real_mask(SIG_BLOCK, RESERVED_SIGNALS & PEEK(thread->mask) & ~SIGNAL_BIT(SIGNAL_KICK));
    SignalSet lent = lend_out(thread, ~SIGNAL_BIT(SIGNAL_KICK));
    M *all = m_lock_all(); /* Holds off errands. */
    kick_hold_off(m);
    action_lock();
    real_mask(SIG_SETMASK, PEEK(thread->mask));
    long error = action_ignores_reserved() ? call_with_ignored(call, all) : call_kernel(call);
    real_mask(SIG_SETMASK, ~RESERVED_SIGNALS | lent);
    action_unlock();
    kick_allow(m);
    m_unlock_all();
    lend_reclaim(thread, lent);
    real_mask(SIG_UNBLOCK, RESERVED_SIGNALS);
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
    timeline_flush();
    do {
        process_route_arrivals();
        error = RESTART_ALWAYS;
        if (signal_is_due(thread))
            break;
        call_enter(CALL_MAY_BLOCK, false);
        error = attempt(call);
        call_leave();
    } while (error == RESTART_ALWAYS || error == RESTART_IF_ALLOWED);
    if (has_home)
        home_unpin();
    return error;
}
