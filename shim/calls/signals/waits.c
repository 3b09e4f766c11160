#include "shim/calls/signals/waits.h"

#include "shim/base/user_memory.h"
#include "shim/core/call/real.h"
#include "shim/core/call/wait.h"
#include "shim/core/signal/expose.h"
#include "shim/core/signal/mask.h"
#include "shim/core/signal/process.h"
#include "shim/core/signal/queue.h"
#include "shim/core/signal/sealed.h"
#include "shim/core/signal/timer_records.h"

long sys_rt_sigprocmask(Call *call)
{
    SignalSet old = signal_mask(call->thread), set;
    int how = (int)call->arg[0];
    if (call->arg[3] != sizeof set)
        return -EINVAL;
    if (call->arg[1]) {
        if (COPY_IN(set, call->arg[1]))
            return -EFAULT;
        if (how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK)
            return -EINVAL;
        mask_change(call->thread, how == SIG_BLOCK     ? old | set
                                  : how == SIG_UNBLOCK ? old & ~set
                                                       : set);
        /* One that the kernel gave this thread under the old mask must be handled under it. */
        if (UNLIKELY(sealed_caught() & signal_mask(call->thread) & ~old)) {
            mask_set(call->thread, old);
            return RESTART_ALWAYS;
        }
    }
    return call->arg[2] ? COPY_OUT(call->arg[2], old) : 0;
}

long sys_rt_sigpending(Call *call)
{
    Thread *thread = call->thread;
    if ((size_t)call->arg[1] > sizeof(SignalSet))
        return -EINVAL;
    process_route_arrivals();
    SignalSet pending = 0;
    SYS(rt_sigpending, &pending, sizeof pending);
    pending = (pending | signals_of(thread)->pending | process_held()) & signal_mask(thread);
    return arch_copy((void *)call->arg[0], &pending, call->arg[1]);
}

long sys_pause(Call *call)
{
    while (!thread_wait(call->thread, NO_DEADLINE)) {
    }
    return -EINTR;
}

long sys_rt_sigsuspend(Call *call)
{
    long error = call->arg[0] ? mask_begin_swap(call->thread, call->arg[0], call->arg[1]) : -EFAULT;
    return error ? error : mask_end_swap(call->thread, sys_pause(call));
}

static bool take_awaited(Thread *thread, SignalSet set, siginfo_t *info)
{
    return queue_lock_and_take(thread, set, info) || process_take(thread, set, info);
}

/* The program's own call is the only one that weft may make. A signal for the Thread cuts it. */
static long await_in_kernel(Thread *thread, SignalSet set, Deadline deadline, siginfo_t *info)
{
    struct timespec left = to_timespec(deadline_remaining(deadline));
    const long args[6] = {(long)&set, (long)info, deadline.at == FOREVER ? 0 : (long)&left,
                          sizeof set};
    set &= ~RESERVED_SIGNALS;
    signals_of(thread)->is_listening = true;
    long result = (signals_of(thread)->pending | process_held()) & signals_of(thread)->awaited
                      ? 0
                      : real_call_with(thread, SYS_rt_sigtimedwait, args, CALL_DIRECT);
    signals_of(thread)->is_listening = false;
    return result == DIRECT_CALL_CUT ? 0 : is_restart(result) ? -EINTR : result;
}

static long await_signal(Thread *thread, SignalSet set, Nanos span, siginfo_t *info)
{
    Deadline deadline = deadline_after(span);
    long result = span || is_sealed() || sealed_is_direct(thread) ? 0 : -EAGAIN;
    process_note_awaited(set);
    signals_of(thread)->awaited = set;
    while (result <= 0) {
        if (take_awaited(thread, set, info))
            result = info->si_signo;
        if (result)
            break;
        result = is_sealed() || sealed_is_direct(thread)
                     ? await_in_kernel(thread, set, deadline, info)
                     : thread_wait(thread, deadline);
    }
    signals_of(thread)->awaited = 0;
    mask_set(thread, signal_mask(thread));
    return result == -ETIMEDOUT ? -EAGAIN : result;
}

long sys_rt_sigtimedwait(Call *call)
{
    SignalSet set;
    Nanos span = FOREVER;
    siginfo_t info;
    long result = mask_read(call->arg[0], call->arg[3], &set);
    if (result || (call->arg[2] && (result = timespec_read(call->arg[2], &span))))
        return result;
    result = await_signal(call->thread, set & ~UNBLOCKABLE_SIGNALS, span, &info);
    if (result < 0)
        return result;
    timers_note_taken(&info);
    return call->arg[1] && COPY_OUT(call->arg[1], info) ? -EFAULT : result;
}

long sys_signalfd(Call *call)
{
    SignalSet set;
    if (!COPY_IN(set, call->arg[1]))
        signalfd_signals |= set;
    return real_call(call);
}
