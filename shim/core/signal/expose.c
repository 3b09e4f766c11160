#include "shim/core/signal/expose.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include "shim/base/text.h"
#include "shim/core/files/files.h"
#include "shim/core/signal/action.h"
#include "shim/core/signal/queue.h"
#include "shim/core/signal/sealed.h"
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
        chaos_window();
        g_wake(thread_g(thread));
    }
}

static void drop_if_listening(void *signal)
{
    Thread *thread = thread_of(m_running(m_current()));
    if (thread && PEEK(signals_of(thread)->is_listening) &&
        signals_of(thread)->kick != *(int *)signal)
        real_dequeue(SIGNAL_BIT(*(int *)signal), &(siginfo_t){0});
}

/* Others are left alone, since a cross-call restarts the real call that an M is in. */
static void drop_everywhere(void *signal)
{
    FOR_EACH_THREAD (thread)
        if (signals_of(thread)->is_listening)
            cross_call_g(thread_g(thread), drop_if_listening, signal);
}

/* The kernel discards the others by itself, but never learns that a reserved one is ignored. A
 * listener may be putting it back meanwhile. */
void expose_discard(int signal)
{
    if (!(SIGNAL_BIT(signal) & RESERVED_SIGNALS & signalfd_signals))
        return;
    run_unfiltered(drop_everywhere, &signal);
    queue_discard_everywhere(SIGNAL_BIT(signal));
}

static bool is_read(long number)
{
    return number == SYS_read || number == SYS_readv || number == SYS_preadv2;
}

static bool may_be_signalfd(int fd)
{
    FileKind kind = files_may_close_unseen() ? FILE_UNKNOWN : files_peek_kind(fd);
    return !kind || kind == FILE_COUNTER || kind == FILE_WAITING || kind == FILE_DUPLICATE;
}

static bool may_hear(long number, int fd)
{
    switch (number) {
    case SYS_poll:
    case SYS_ppoll:
    case SYS_select:
    case SYS_pselect6:
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
        return true;
    default:
        return is_read(number) && may_be_signalfd(fd);
    }
}

/* A signalfd that hears the kick would take it for the program's signal. No trap comes in a real
 * call, so SIGSYS is free to be the kick meanwhile. If that is heard too, the relay's signal is,
 * for sigfillset leaves it out. */
static void replace_kick(Thread *thread)
{
    bool needs_relay =
        signalfd_signals & SIGNAL_BIT(SIGSYS) && action_effect(SIGNAL_RELAY) == EFFECT_HANDLER;
    if (needs_relay)
        real_mask(SIG_UNBLOCK, SIGNAL_BIT(SIGNAL_RELAY));
    kick_use_signal(signals_of(thread)->kick = needs_relay ? SIGNAL_RELAY : SIGSYS);
}

static void restore_kick(Thread *thread)
{
    kick_use_signal(0);
    if (signals_of(thread)->kick == SIGNAL_RELAY)
        real_mask(SIG_BLOCK, SIGNAL_BIT(SIGNAL_RELAY));
    signals_of(thread)->kick = 0;
}

/* A signalfd sees a reserved signal only on an M that blocks it. */
static void shut_reserved(SignalSet set)
{
    if (set & RESERVED_SIGNALS)
        real_mask(SIG_BLOCK, set & RESERVED_SIGNALS);
}

static void open_reserved(SignalSet set)
{
    if (set & RESERVED_SIGNALS)
        real_mask(SIG_UNBLOCK, set & RESERVED_SIGNALS);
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
    chaos_window();
}

static void withdraw_copies(SignalSet set)
{
    siginfo_t info;
    FOR_EACH_SIGNAL (signal, set)
        real_dequeue(SIGNAL_BIT(signal), &info);
    open_reserved(set);
}

/* Empty if `fd` is no signalfd, or /proc is out of reach. */
static __attribute__((noinline)) SignalSet read_signalfd_mask(int fd)
{
    char chars[160];
    Text path = TEXT_IN(chars);
    text_add_field(&path, "/proc/thread-self/fdinfo/", fd);
    long file = SYS(openat, AT_FDCWD, chars, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    chars[nanos_max(0, SYS(read, file, chars, sizeof chars - 1))] = 0;
    SYS(close, file);
    SignalSet mask = 0;
    for (const char *at = chars; *(at = text_find(at, '\n')); at++)
        if (text_skip(&at, "\nsigmask:\t") && text_read_number(&at, 16, &mask))
            break;
    return mask;
}

/* Of the held signals, those that a read of `fd` could take first. A copy would go ahead of all
 * that the kernel has for the process, so if there is a choice, only the descriptor's mask can
 * tell. */
static SignalSet held_in_turn(Thread *thread, SignalSet held, SignalSet own, int fd)
{
    if (!is_readable(fd))
        return held;
    SignalSet pending = thread_bound(thread) & BOUND_FILTER ? 0 : process_pending();
    SignalSet mask = pending & ~held & signalfd_signals ? read_signalfd_mask(fd) : 0;
    return own & mask || !(pending & mask) ? 0 : held & SIGNAL_BIT(signal_next(pending & mask));
}

/* Only one reader may have a signal of the process's, and only one whose descriptor hears it. */
static SignalSet claim_for_read(SignalSet held, int fd)
{
    for (int signal; held; held &= ~SIGNAL_BIT(signal)) {
        show_copy(signal = signal_next(held));
        if (is_readable(fd) && process_claim_held(signal))
            return SIGNAL_BIT(signal);
        withdraw_copies(SIGNAL_BIT(signal));
    }
    return 0;
}

/* Sets `is_listening` and then reads what is pending; senders do the reverse. */
__attribute__((noinline)) SignalSet expose_begin_listening(Thread *thread, long number, int fd)
{
    if (!may_hear(number, fd))
        return 0;
    chaos_window();
    if (UNLIKELY(signalfd_signals & SIGNAL_BIT(SIGNAL_KICK)))
        replace_kick(thread);
    signals_of(thread)->is_listening = true;
    int kick = signals_of(thread)->kick ? signals_of(thread)->kick : SIGNAL_KICK;
    SignalSet heard = signalfd_signals & signal_mask(thread) & ~SIGNAL_BIT(kick);
    SignalSet own = signals_of(thread)->pending & heard;
    SignalSet held = process_held() & STANDARD_SIGNALS & heard & ~own;
    chaos_window();
    if (LIKELY(!(own | held)))
        return 0;
    shut_reserved(own);
    expose_pending(thread, own);
    if (is_read(number))
        return own | (held ? claim_for_read(held_in_turn(thread, held, own, fd), fd) : 0);
    FOR_EACH_SIGNAL (signal, signals_of(thread)->shown = held)
        show_copy((int)signal);
    return own;
}

void expose_end_listening(Thread *thread, SignalSet exposed)
{
    if (!PEEK(signals_of(thread)->is_listening))
        return;
    POKE(signals_of(thread)->is_listening, false);
    chaos_window();
    expose_reclaim(thread, exposed);
    open_reserved(exposed);
    withdraw_copies(signals_of(thread)->shown);
    signals_of(thread)->shown = 0;
    if (UNLIKELY(signals_of(thread)->kick))
        restore_kick(thread);
}

static bool is_silent(long number, const long args[6])
{
    return (number == SYS_sendto || number == SYS_sendmmsg ? args[3]
            : number == SYS_sendmsg                        ? args[2]
                                                           : 0) &
           MSG_NOSIGNAL;
}

COLD void expose_gather_raised(Thread *thread, long number, const long args[6], long result)
{
    SignalSet raisable =
        (result == -EFBIG ? 0 : SIGNAL_BIT(SIGPIPE)) | (result == -EPIPE ? 0 : SIGNAL_BIT(SIGXFSZ));
    /* In a sealed process the signal arrives by itself. */
    if (is_sealed() || is_silent(number, args))
        return;
    if (!(thread_bound(thread) & BOUND_FILTER)) {
        expose_forward(thread->id, raisable & process_pending());
    } else if (result == -EPIPE && !sealed_is_direct(thread)) {
        /* A filter may forbid asking the kernel. */
        siginfo_t info = {.si_signo = SIGPIPE, .si_code = SI_USER};
        info.si_pid = process_id;
        queue_post_by_id(thread->id, &info);
    }
}
