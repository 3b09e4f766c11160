#include "shim/core/call/real.h"

#include <poll.h>

#include "arch/transfer.h"
#include "shim/core/files/files.h"
#include "shim/core/signal/deliver.h"
#include "shim/core/signal/expose.h"
#include "shim/core/thread/leader.h"
#include "shim/core/thread/m_local.h"

/* What weft's handlers have left for the real call on this M. */
typedef struct Interruptions {
    _Atomic uint32_t count;
    siginfo_t refusal; /* The SIGSYS with which a filter answered the call. */
} Interruptions;

DEFINE_PART(Interruptions, interruptions_in, MLocal, parts.interruptions)

static Interruptions *interruptions_here(void)
{
    return interruptions_in(m_local(m_current()));
}

void real_note_interruption(void)
{
    interruptions_here()->count++;
}

void real_note_refusal(const siginfo_t *info)
{
    interruptions_here()->refusal = *info;
}

static __attribute__((noinline)) bool is_known_socket(int fd)
{
    FileKind kind = files_peek_kind(fd);
    return kind && kind_is_socket(kind);
}

/* A write that fails, or blocks and stops short, can raise a signal on the M that made it. */
static ON_CALL_PATH bool may_have_raised(long number, const long args[6], long result,
                                         CallKind kind)
{
    if (result <= 0)
        return result == -EPIPE || result == -EFBIG;
    if (kind == CALL_BRIEF)
        return false;
    if ((number == SYS_write && result < args[2]) || number == SYS_writev || number == SYS_pwritev2)
        return !is_known_socket((int)args[0]);
    if (number == SYS_sendfile)
        return result < args[3];
    if (number == SYS_sendmmsg || number == SYS_tee)
        return result < args[2];
    if (number == SYS_copy_file_range || number == SYS_splice)
        return result < args[4];
    return number == SYS_vmsplice;
}

/* From here to end_call, the G stays on its M. */
static SignalSet begin_call(Thread *thread, long number, const long args[6])
{
    return UNLIKELY(PEEK(signalfd_signals)) ? expose_begin_listening(thread, number, (int)args[0])
                                            : 0;
}

static COLD void end_unusual_call(Thread *thread, SignalSet exposed)
{
    Interruptions *here = interruptions_here();
    if (PEEK(signalfd_signals))
        expose_end_listening(thread, exposed);
    if (here->refusal.si_signo) {
        deliver_force(thread, &here->refusal);
        here->refusal.si_signo = 0;
    }
}

static ON_CALL_PATH void end_call(Thread *thread, SignalSet exposed)
{
    if (UNLIKELY(PEEK(signalfd_signals) || interruptions_here()->refusal.si_signo))
        end_unusual_call(thread, exposed);
    call_leave();
}

/* Returns false if a signal of weft's, or of the Thread's, cut the call short. */
static ON_CALL_PATH bool make_call(Thread *thread, long number, const long args[6], CallKind kind,
                                   SignalSet unblocked, long *outcome)
{
    Interruptions *here = interruptions_here();
    SignalSet exposed = begin_call(thread, number, args);
    uint32_t interruptions = PEEK(here->count);
    if (UNLIKELY(unblocked))
        real_mask(SIG_UNBLOCK, unblocked);
    long result = *outcome = call_kernel(number, args);
    if (UNLIKELY(unblocked))
        real_mask(SIG_BLOCK, unblocked);
    /* close has done its work even when it fails. */
    bool was_cut = is_restart(result) ||
                   (result == -EINTR && PEEK(here->count) != interruptions && number != SYS_close);
    if (UNLIKELY(may_have_raised(number, args, result, kind)))
        expose_gather_raised(thread, number, args, result);
    end_call(thread, exposed);
    return !was_cut;
}

/* Whether the call waits for others, and can be interrupted and made again with no trace. */
static bool may_cut(long number)
{
    switch (number) {
    case SYS_read:
    case SYS_readv:
    case SYS_open:
    case SYS_openat:
    case SYS_accept:
    case SYS_accept4:
    case SYS_flock:
    case SYS_fcntl:
    case SYS_futex:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_semop:
    case SYS_msgrcv:
    case SYS_msgsnd:
    case SYS_mq_timedsend:
    case SYS_mq_timedreceive:
        return true;
    default:
        return false;
    }
}

/* Returns false if the call must be made again. */
static ON_CALL_PATH bool call_once(Thread *thread, long number, const long args[6], CallKind kind,
                                   SignalSet unblocked, long *result)
{
    call_enter(kind, kind == CALL_DIRECT || may_cut(number));
    bool is_done = make_call(thread, number, args, kind, unblocked, result);
    if (kind >= CALL_BLOCKS)
        leader_check_soon(thread);
    if (LIKELY(is_done) || signal_is_due(thread))
        return true;
    if (kind == CALL_DIRECT)
        *result = DIRECT_CALL_CUT;
    return kind == CALL_DIRECT;
}

/* What a call that was interrupted had been waiting for on `fd`, or 0 if that is not sure. A
 * terminal, like sendfile, looks for a signal before it looks at the mode. */
static short awaited_events(long number, int fd)
{
    Transfer transfer = transfer_of(number);
    if (!transfer || files_peek_kind(fd) == FILE_TERMINAL)
        return 0;
    return transfer == TRANSFER_IN ? POLLIN | POLLRDHUP : POLLOUT;
}

/* Returns false if the file has ended or failed. poll goes by the number, which a close may take
 * away, so it does not wait long. */
static bool await_file(Thread *thread, int fd, short events)
{
    struct pollfd entry = {fd, events, 0};
    struct timespec span = {.tv_nsec = 100 * MILLISECOND};
    long ready;
    g_park(clock_now() + MILLISECOND); /* A datagram's peer may be full, whatever poll says. */
    call_once(thread, SYS_ppoll, (long[6]){(long)&entry, 1, (long)&span}, CALL_BLOCKS, 0, &ready);
    return !(entry.revents & (POLLRDHUP | POLLHUP | POLLERR));
}

/* The kernel lets a transfer that has begun to wait go on, even if its file is then made
 * non-blocking. A new one fails at once, so poll must do its waiting. */
static COLD long call_again(Thread *thread, long number, const long args[6], CallKind kind,
                            SignalSet unblocked, PollWait *const *waits, long result)
{
    long moved[6];
    for (short events = 0;;) {
        if (result == ARCH_INTERRUPTED && waits && *waits)
            events = awaited_events(number, (int)args[0]);
        call_pause();
        for (int i = 0; i < 6; i++)
            moved[i] = waits && i < KEPT_ARGUMENTS && waits[i] ? netpoll_begin_try(waits[i], true)
                                                               : args[i];
        if (!call_once(thread, number, moved, kind, unblocked, &result))
            continue;
        if (!events || result != -EAGAIN)
            return events && is_restart(result) ? RESTART_IF_ALLOWED : result;
        if (!await_file(thread, (int)moved[0], events))
            events = 0;
    }
}

static ON_CALL_PATH long call_until_done(Thread *thread, long number, const long args[6],
                                         CallKind kind, SignalSet unblocked, PollWait *const *waits)
{
    long result;
    return LIKELY(call_once(thread, number, args, kind, unblocked, &result))
               ? result
               : call_again(thread, number, args, kind, unblocked, waits, result);
}

long real_call_with(Thread *thread, long number, const long args[6], CallKind kind)
{
    return call_until_done(thread, number, args, kind, 0, NULL);
}

long real_call_as(Call *call, CallKind kind)
{
    return call_until_done(call->thread, call->number, call->arg, kind, call->unblocked, NULL);
}

ON_CALL_PATH long real_call_keeping(Call *call, PollWait *const waits[KEPT_ARGUMENTS])
{
    return call_until_done(call->thread, call->number, call->arg, call->kind, call->unblocked,
                           waits);
}

ON_CALL_PATH long real_call_in_line(Call *call)
{
    return call_until_done(call->thread, call->number, call->arg, call->kind, 0, NULL);
}

long real_call(Call *call)
{
    return real_call_as(call, call->kind);
}

ON_CALL_PATH long real_try_in_line(Thread *thread, long number, const long args[6])
{
    long result;
    call_enter(CALL_BRIEF, false);
    SignalSet exposed = begin_call(thread, number, args);
    do
        result = arch_syscall(number, args[0], args[1], args[2], args[3], args[4], args[5]);
    while (UNLIKELY(result == -EINTR));
    if (UNLIKELY(may_have_raised(number, args, result, CALL_BRIEF)))
        expose_gather_raised(thread, number, args, result);
    end_call(thread, exposed);
    return result;
}

__attribute__((noinline)) long real_try(Thread *thread, long number, const long args[6])
{
    return real_try_in_line(thread, number, args);
}
