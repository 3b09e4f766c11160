/* The new program inherits the kernel thread's mask and pending signals, so for the length of the
 * call those are the Thread's, and no kick may arrive: it would be fatal there. */
#include "shim/calls/processes/exec.h"

#include "runtime/machine.h"
#include "shim/core/signal/action.h"
#include "shim/core/signal/deliver.h"
#include "shim/core/signal/expose.h"
#include "shim/core/signal/process.h"
#include "shim/core/thread/slack.h"

static long exec_now(Call *call)
{
    return call_kernel(call->number, call->arg);
}

/* While the kernel ignores a reserved signal, no other thread may trap or need a kick. */
static long call_with_ignored(Call *call)
{
    m_freeze_others();
    action_expose_ignored(true);
    long error = exec_now(call);
    action_expose_ignored(false);
    m_thaw_others();
    return error;
}

/* Those that could not be moved to the kernel: the process's that weft holds, and the kick's
 * number. */
static SignalSet raise_copies(Thread *thread)
{
    SignalSet held = process_held(), own = signals_pending(thread) & SIGNAL_BIT(SIGNAL_KICK);
    SignalSet set = (held | own) & signal_mask(thread);
    FOR_EACH_SIGNAL (signal, set) {
        siginfo_t info = held & SIGNAL_BIT(signal) ? process_peek_held((int)signal)
                                                   : (siginfo_t){.si_signo = (int)signal};
        real_raise(m_tid(m_current()), &info);
    }
    return set;
}

/* Returns only on failure. */
static long attempt(Call *call)
{
    Thread *thread = call->thread;
    real_mask(SIG_BLOCK, RESERVED_SIGNALS & signal_mask(thread) & ~SIGNAL_BIT(SIGNAL_KICK));
    SignalSet exposed = expose_pending(thread, ~SIGNAL_BIT(SIGNAL_KICK));
    m_begin_exclusive();
    action_lock();
    real_mask(SIG_SETMASK, signal_mask(thread));
    SignalSet copies = raise_copies(thread);
    long error = action_ignores_reserved() ? call_with_ignored(call) : exec_now(call);
    FOR_EACH_SIGNAL (signal, copies & ~exposed)
        real_dequeue(SIGNAL_BIT(signal), &(siginfo_t){0});
    real_mask(SIG_SETMASK, ~RESERVED_SIGNALS | exposed);
    action_unlock();
    m_end_exclusive();
    expose_reclaim(thread, exposed);
    real_mask(SIG_UNBLOCK, RESERVED_SIGNALS);
    return error;
}

long exec_program(Call *call)
{
    Thread *thread = call->thread;
    /* The leader holds what the process was given at its start, such as a parent-death signal. */
    bool has_home = home_of(thread_g(thread));
    long error;
    if (has_home)
        home_enter();
    do {
        process_route_arrivals();
        error = RESTART_ALWAYS;
        if (signal_is_due(thread))
            break;
        call_enter(CALL_MAY_BLOCK, false);
        long lent = slack_lend(thread);
        error = attempt(call);
        slack_take_back(lent);
        call_leave();
    } while (is_restart(error));
    if (has_home)
        home_unpin();
    return error;
}
