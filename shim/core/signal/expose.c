#include "shim/core/signal/expose.h"

#include <sys/socket.h>

#include "shim/core/signal/queue.h"
#include "shim/core/thread/binding.h"

_Atomic SignalSet signalfd_signals;

/* With this code, RLIMIT_SIGPENDING does not strip a marker below the real-time signals. */
enum { MARKER_CODE = SI_KERNEL };

/* With the Thread's lock held. */
static void move_to_kernel(Thread *thread, SignalSet set)
{
    siginfo_t info;
    while (queue_take(thread, set, &info))
        real_raise(m_tid(m_current()), &info);
}

SignalSet expose_pending(Thread *thread, SignalSet set)
{
    if (!(set &= signals_of(thread)->pending & signals_of(thread)->mask))
        return 0;
    lock_take(&thread->lock);
    move_to_kernel(thread, set);
    lock_drop(&thread->lock);
    return set;
}

/* The kernel hands out a thread's own signals before the process's, so stop where those begin.
 * Only /proc tells the two apart, but a marker queued behind the exposed ones does too. */
static bool reclaim_one(int signal, siginfo_t *info)
{
    return real_dequeue(SIGNAL_BIT(signal), info) &&
           !(info->si_code == MARKER_CODE && info->si_ptr == &signalfd_signals);
}

void expose_reclaim(Thread *thread, SignalSet exposed)
{
    FOR_EACH_SIGNAL (signal, exposed) {
        siginfo_t info = {.si_signo = (int)signal, .si_code = MARKER_CODE};
        info.si_ptr = (void *)&signalfd_signals;
        lock_take(&thread->lock);
        move_to_kernel(thread, SIGNAL_BIT(signal)); /* Those sent meanwhile belong behind. */
        real_raise(m_tid(m_current()),
                   &info); /* Below the real-time signals, it merges with one that is left. */
        while (reclaim_one((int)signal, &info) && !queue_add(thread, &info) &&
               signal >= SIGNAL_FIRST_QUEUED) {
        }
        lock_drop(&thread->lock);
    }
}

static bool may_hear(long number)
{
    switch (number) {
    case SYS_read:
    case SYS_readv:
    case SYS_preadv2:
    case SYS_poll:
    case SYS_ppoll:
    case SYS_select:
    case SYS_pselect6:
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
        return true;
    default:
        return false;
    }
}

/* Sets `is_listening` and then reads `pending`; queue_post does the reverse. */
SignalSet expose_begin_listening(Thread *thread, long number)
{
    if (!may_hear(number))
        return 0;
    signals_of(thread)->is_listening = true;
    return expose_pending(thread, signalfd_signals & ~RESERVED_SIGNALS);
}

void expose_end_listening(Thread *thread, SignalSet exposed)
{
    if (!PEEK(signals_of(thread)->is_listening))
        return;
    POKE(signals_of(thread)->is_listening, false);
    expose_reclaim(thread, exposed);
}

static bool is_silent(long number, const long args[6])
{
    return (number == SYS_sendto || number == SYS_sendmmsg ? args[3]
            : number == SYS_sendmsg                        ? args[2]
                                                           : 0) &
           MSG_NOSIGNAL;
}

void expose_gather_raised(Thread *thread, long number, const long args[6], long result)
{
    siginfo_t info = {.si_signo = SIGPIPE, .si_code = SI_USER};
    info.si_pid = process_id;
    SignalSet raisable =
        (result == -EFBIG ? 0 : SIGNAL_BIT(SIGPIPE)) | (result == -EPIPE ? 0 : SIGNAL_BIT(SIGXFSZ));
    /* A filter may forbid asking the kernel. */
    if (is_silent(number, args) ||
        !(thread_bound(thread) & BOUND_FILTER ? result == -EPIPE : real_dequeue(raisable, &info)))
        return;
    lock_take(&thread->lock);
    queue_post(thread, &info);
    lock_drop(&thread->lock);
}
