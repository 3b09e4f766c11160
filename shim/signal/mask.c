#include "shim/signal/mask.h"

#include "runtime/chaos.h"
#include "shim/signal/process.h"
#include "shim/signal/queue.h"
#include "shim/signal/timers.h"
#include "shim/thread/wait.h"

/* Stores the mask and then reads what is pending; senders do the reverse. */
void mask_set(Thread *thread, SignalSet mask)
{
    thread->mask = mask &= ~UNBLOCKABLE_SIGNALS;
    chaos_window();
    if (UNLIKELY(thread->offered & mask))
        process_decline(thread);
    if (UNLIKELY((thread->pending | thread->offered) & ~mask))
        thread->g.context.attention |= ATTENTION_SIGNAL;
    process_offer_noticed(thread, ~mask);
}

/* A signal that the program unblocks is delivered before the call returns, though the service may
 * not have noticed it yet. */
static void change(Thread *thread, SignalSet mask)
{
    SignalSet old = PEEK(thread->mask);
    if (old & ~mask && !signal_is_in_libc_section(old))
        process_route_arrivals();
    mask_set(thread, mask);
}

static long read_set(long address, long size, SignalSet *set)
{
    return size == sizeof *set ? COPY_IN(*set, address) : -EINVAL;
}

long mask_begin_swap(Thread *thread, long address, long size)
{
    SignalSet mask;
    long error = address ? read_set(address, size, &mask) : 0;
    if (address && !error) {
        thread->saved_mask = PEEK(thread->mask);
        thread->has_saved_mask = true;
        change(thread, mask);
    }
    return error;
}

long mask_end_swap(Thread *thread, long result)
{
    if (UNLIKELY(thread->has_saved_mask)) {
        if (result == -EINTR || result == RESTART_ALWAYS || result == RESTART_IF_ALLOWED) {
            /* Delivery restores it, and must be reached even if the signal has been withdrawn. */
            thread->g.context.attention |= ATTENTION_SIGNAL;
        } else {
            thread->has_saved_mask = false;
            mask_set(thread, thread->saved_mask);
        }
    }
    return result;
}

long sys_rt_sigprocmask(Call *call)
{
    SignalSet old = PEEK(call->thread->mask), set;
    int how = (int)call->arg[0];
    if (call->arg[3] != sizeof set)
        return -EINVAL;
    if (call->arg[1]) {
        if (COPY_IN(set, call->arg[1]))
            return -EFAULT;
        if (how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK)
            return -EINVAL;
        change(call->thread, how == SIG_BLOCK ? old | set : how == SIG_UNBLOCK ? old & ~set : set);
    }
    return call->arg[2] ? COPY_OUT(call->arg[2], old) : 0;
}

long sys_rt_sigpending(Call *call)
{
    Thread *thread = call->thread;
    if ((size_t)call->arg[1] > sizeof(SignalSet))
        return -EINVAL;
    process_route_arrivals();
    SignalSet pending = (thread->pending | process_pending()) & thread->mask;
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

static long await_signal(Thread *thread, SignalSet set, Nanos span, siginfo_t *info)
{
    Deadline deadline = deadline_after(span);
    long error = span ? 0 : -EAGAIN;
    bool is_found;
    thread->awaited = set;
    while (!(is_found = take_awaited(thread, set, info)) && !error)
        error = thread_wait(thread, deadline);
    thread->awaited = 0;
    mask_set(thread, PEEK(thread->mask));
    return is_found ? info->si_signo : error == -ETIMEDOUT ? -EAGAIN : error;
}

long sys_rt_sigtimedwait(Call *call)
{
    SignalSet set;
    Nanos span = FOREVER;
    siginfo_t info;
    long result = read_set(call->arg[0], call->arg[3], &set);
    if (result || (call->arg[2] && (result = timespec_read(call->arg[2], &span))))
        return result;
    result = await_signal(call->thread, set & ~UNBLOCKABLE_SIGNALS, span, &info);
    if (result < 0)
        return result;
    timers_note_taken(&info);
    return call->arg[1] && COPY_OUT(call->arg[1], info) ? -EFAULT : result;
}
