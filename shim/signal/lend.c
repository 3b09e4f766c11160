#include "shim/signal/lend.h"

#include <sys/signalfd.h>
#include <sys/socket.h>

#include "shim/export.h"
#include "shim/signal/queue.h"

_Atomic SignalSet lend_signalfd_set;

/* Most programs make theirs before their first thread, when the gate cannot see it. */
EXPORT int signalfd(int fd, const sigset_t *set, int flags)
{
    int result = NEXT(signalfd)(fd, set, flags);
    if (result >= 0)
        lend_signalfd_set |= *(const SignalSet *)set;
    return result;
}

long sys_signalfd(Call *call)
{
    SignalSet set;
    if (!COPY_IN(set, call->arg[1]))
        lend_signalfd_set |= set;
    return real_call(call);
}

/* With the Thread's lock held. */
static void move_to_kernel(Thread *thread, SignalSet set)
{
    siginfo_t info;
    while (queue_take(thread, set, &info))
        real_raise(&info);
}

SignalSet lend_out(Thread *thread, SignalSet set)
{
    if (!(set &= thread->pending & thread->mask))
        return 0;
    lock_take(&thread->lock);
    move_to_kernel(thread, set);
    lock_drop(&thread->lock);
    return set;
}

/* The kernel hands out a thread's own signals before the process's, so stop where those begin.
 * Only /proc tells the two apart, but a marker queued behind the lent ones does too. */
static bool reclaim_one(int signal, siginfo_t *info)
{
    return real_dequeue(SIGNAL_BIT(signal), info) &&
           !(info->si_code == SI_QUEUE && info->si_ptr == &lend_signalfd_set);
}

void lend_reclaim(Thread *thread, SignalSet lent)
{
    FOR_EACH_SIGNAL (signal, lent) {
        siginfo_t info = {.si_signo = (int)signal, .si_code = SI_QUEUE};
        info.si_ptr = (void *)&lend_signalfd_set;
        lock_take(&thread->lock);
        move_to_kernel(thread, SIGNAL_BIT(signal)); /* Those sent meanwhile belong behind. */
        real_raise(&info); /* Below the real-time signals, it merges with one that is left. */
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
SignalSet lend_begin_listening(Thread *thread, long number)
{
    if (!may_hear(number))
        return 0;
    thread->is_listening = true;
    return lend_out(thread, lend_signalfd_set & ~RESERVED_SIGNALS);
}

void lend_end_listening(Thread *thread, SignalSet lent)
{
    POKE(thread->is_listening, false);
    lend_reclaim(thread, lent);
}

static bool is_silent(long number, const long args[6])
{
    return (number == SYS_sendto || number == SYS_sendmmsg ? args[3]
            : number == SYS_sendmsg                        ? args[2]
                                                           : 0) &
           MSG_NOSIGNAL;
}

void lend_gather_raised(Thread *thread, long number, const long args[6], long result)
{
    siginfo_t info = {.si_signo = SIGPIPE, .si_code = SI_USER};
    info.si_pid = sched.pid;
    /* A filter may forbid asking the kernel. */
    if (is_silent(number, args) ||
        !(PEEK(thread->bound) & BOUND_FILTER
              ? result == -EPIPE
              : real_dequeue(SIGNAL_BIT(result == -EFBIG ? SIGXFSZ : SIGPIPE), &info)))
        return;
    lock_take(&thread->lock);
    queue_post(thread, &info);
    lock_drop(&thread->lock);
}
