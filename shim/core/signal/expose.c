#include "shim/core/signal/expose.h"

#include <poll.h>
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

/* Below the real-time signals, it merges with one that is there. */
static void raise_marker(int signal)
{
    siginfo_t info = {.si_signo = signal, .si_code = MARKER_CODE};
    info.si_ptr = (void *)&signalfd_signals;
    real_raise(m_tid(m_current()), &info);
}

void expose_reclaim(Thread *thread, SignalSet exposed)
{
    siginfo_t info;
    FOR_EACH_SIGNAL (signal, exposed) {
        lock_take(&thread->lock);
        move_to_kernel(thread, SIGNAL_BIT(signal)); /* Those sent meanwhile belong behind. */
        raise_marker((int)signal);
        while (reclaim_one((int)signal, &info) && !queue_add(thread, &info) &&
               signal >= SIGNAL_FIRST_QUEUED) {
        }
        lock_drop(&thread->lock);
    }
}

void expose_forward(int tid, SignalSet set)
{
    siginfo_t info;
    FOR_EACH_SIGNAL (signal, set) {
        raise_marker((int)signal);
        for (bool has_more = true; has_more && reclaim_one((int)signal, &info);) {
            queue_post_by_id(tid, &info);
            has_more = signal >= SIGNAL_FIRST_QUEUED;
        }
    }
}

void expose_rouse_listeners(void)
{
    FOR_EACH_THREAD (thread) {
        if (signals_of(thread)->is_listening)
            kick_g(thread_g(thread), ATTENTION_SIGNAL);
        g_wake(thread_g(thread));
    }
}

static bool is_read(long number)
{
    return number == SYS_read || number == SYS_readv || number == SYS_preadv2;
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

/* A signalfd sees a reserved signal only on an M that blocks it. No trap comes in a real call, so
 * SIGSYS is free to be the kick meanwhile. */
static void shut_reserved(SignalSet set)
{
    if (set & SIGNAL_BIT(SIGNAL_KICK))
        kick_use_signal(SIGSYS);
    if (set & RESERVED_SIGNALS)
        real_mask(SIG_BLOCK, set & RESERVED_SIGNALS);
}

static void open_reserved(SignalSet set)
{
    if (set & RESERVED_SIGNALS)
        real_mask(SIG_UNBLOCK, set & RESERVED_SIGNALS);
    if (set & SIGNAL_BIT(SIGNAL_KICK))
        kick_use_signal(0);
}

static bool is_readable(int fd)
{
    struct pollfd entry = {fd, POLLIN, 0};
    return SYS(ppoll, &entry, 1, &(struct timespec){0}) > 0;
}

static void show_copy(int signal)
{
    siginfo_t info = process_peek_held(signal);
    shut_reserved(SIGNAL_BIT(signal));
    real_raise(m_tid(m_current()), &info);
}

static void withdraw_copies(SignalSet set)
{
    siginfo_t info;
    FOR_EACH_SIGNAL (signal, set)
        real_dequeue(SIGNAL_BIT(signal), &info);
    open_reserved(set);
}

/* Only one reader may have a signal of the process's, and only one whose descriptor hears it. */
static SignalSet claim_for_read(SignalSet held, int fd)
{
    FOR_EACH_SIGNAL (signal, is_readable(fd) ? 0 : held) {
        show_copy((int)signal);
        if (is_readable(fd) && process_claim_held((int)signal))
            return SIGNAL_BIT(signal);
        withdraw_copies(SIGNAL_BIT(signal));
    }
    return 0;
}

/* Sets `is_listening` and then reads what is pending; senders do the reverse. */
SignalSet expose_begin_listening(Thread *thread, long number, int fd)
{
    if (!may_hear(number))
        return 0;
    signals_of(thread)->is_listening = true;
    SignalSet heard = signalfd_signals & signal_mask(thread);
    SignalSet own = signals_of(thread)->pending, held = process_held() & RESERVED_SIGNALS & ~own;
    if (LIKELY(!((own | held) & heard)))
        return 0;
    if ((own | held) & heard & SIGNAL_BIT(SIGNAL_KICK))
        heard &= ~SIGNAL_BIT(SIGSYS);
    shut_reserved(own &= heard);
    expose_pending(thread, own);
    if (is_read(number))
        return own | (held & heard ? claim_for_read(held & heard, fd) : 0);
    FOR_EACH_SIGNAL (signal, signals_of(thread)->shown = held & heard)
        show_copy((int)signal);
    return own;
}

void expose_end_listening(Thread *thread, SignalSet exposed)
{
    if (!PEEK(signals_of(thread)->is_listening))
        return;
    POKE(signals_of(thread)->is_listening, false);
    expose_reclaim(thread, exposed);
    open_reserved(exposed);
    withdraw_copies(signals_of(thread)->shown);
    signals_of(thread)->shown = 0;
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
    /* A filter may forbid asking the kernel. In a sealed process the signal arrives by itself. */
    if (is_sealed() || is_silent(number, args) ||
        !(thread_bound(thread) & BOUND_FILTER ? result == -EPIPE : real_dequeue(raisable, &info)))
        return;
    lock_take(&thread->lock);
    queue_post(thread, &info);
    lock_drop(&thread->lock);
}
