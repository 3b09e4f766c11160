#include "shim/calls/io/receive.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "shim/base/user_memory.h"
#include "shim/calls/io/blocking.h"
#include "shim/calls/io/files_mode.h"
#include "shim/calls/io/files_waits.h"
#include "shim/calls/io/pipe_levels.h"
#include "shim/calls/io/rights.h"
#include "shim/calls/io/terminal.h"
#include "shim/core/call/real.h"

static const int NEVER_WAITS = MSG_DONTWAIT | MSG_ERRQUEUE;

enum { READS_BEFORE_ASKING = 8 };

/* A read still stops at the mark of an urgent byte that has been taken, but no event shows it. */
static PER_RUN _Atomic bool has_taken_urgent_data;

typedef struct Receipt {
    Blocking blocking;
    FileKind kind;
    int flags;
    size_t done; /* With MSG_WAITALL. */
} Receipt;

static bool has_buffer(const Call *call)
{
    return call->number == SYS_read || call->number == SYS_recvfrom;
}

/* Unless it ends at urgent data, an error or a bad buffer, a short read leaves TCP with nothing. */
static void note_if_drained(Receipt *receipt, const long *arg, long result)
{
    char last;
    if (receipt->kind == FILE_TCP && result > 0 && result < arg[2] && !receipt->flags &&
        !PEEK(has_taken_urgent_data) && blocking_is_in_place(&receipt->blocking) &&
        !COPY_IN(last, arg[1] + arg[2] - 1))
        POKE(receipt->blocking.file->drained_at, receipt->blocking.edges + 1);
}

/* Whether MSG_WAITALL, having some data, stops here. It does at the urgent mark. And it leaves an
 * error that follows the last data to the next call, except on a Unix socket, which drops it. */
static bool ends_early(Blocking *blocking)
{
    if (blocking_is_filtered(blocking))
        return false;
    if (blocking_ask(blocking, SIOCATMARK))
        return true;
    long events = blocking_poll(blocking, 0);
    return events & POLLERR && events & POLLHUP && !blocking_ask(blocking, FIONREAD) &&
           blocking_option(blocking, SO_DOMAIN) != AF_UNIX;
}

/* read and recvfrom. With MSG_WAITALL it reads until it must wait: the end of the file may have
 * come with the last data, and would raise no new event. */
static long attempt_buffer(Blocking *blocking, bool may_block)
{
    Receipt *receipt = (Receipt *)blocking;
    const Call *call = blocking->call;
    bool has_address = call->number == SYS_recvfrom;
    while (LIKELY(!receipt->done) || !ends_early(blocking)) {
        long arg[6] = {0,
                       call->arg[1] + (long)receipt->done,
                       call->arg[2] - (long)receipt->done,
                       receipt->flags | (may_block ? 0 : MSG_DONTWAIT),
                       has_address ? call->arg[4] : 0,
                       has_address ? call->arg[5] : 0};
        long result =
            blocking_call(blocking, may_block ? call->number : SYS_recvfrom, arg, may_block);
        note_if_drained(receipt, arg, result);
        if (LIKELY(!(receipt->flags & MSG_WAITALL)) || result <= 0)
            return result;
        receipt->done += result;
        if (result == arg[2] || may_block)
            break;
    }
    return 0;
}

static long call_as_asked(Blocking *blocking)
{
    const Call *call = blocking->call;
    return blocking_call(blocking, call->number, (long[6]){0, call->arg[1], call->arg[2]}, true);
}

/* readv and recvmsg. */
static long attempt_message(Blocking *blocking, bool may_block)
{
    const Call *call = blocking->call;
    if (may_block)
        return call_as_asked(blocking);
    struct msghdr message = {.msg_iov = (void *)call->arg[1], .msg_iovlen = call->arg[2]};
    long arg[6] = {0, call->number == SYS_readv ? (long)&message : call->arg[1],
                   ((Receipt *)blocking)->flags | MSG_DONTWAIT};
    return blocking_call(blocking, SYS_recvmsg, arg, false);
}

/* After a shutdown, only a blocking call reports the end. */
static long attempt_datagram(Blocking *blocking, bool may_block)
{
    long (*attempt)(Blocking *, bool) =
        has_buffer(blocking->call) ? attempt_buffer : attempt_message;
    long result = attempt(blocking, may_block);
    if (result == -EAGAIN && !may_block && blocking_was_unusual(blocking) &&
        blocking_poll(blocking, POLLRDHUP) & POLLRDHUP) {
        result = attempt(blocking, true);
        /* A call that has begun to wait is a blocking one, even if O_NONBLOCK was set since. */
        return result == -EAGAIN && blocking->wait ? 0 : result;
    }
    return result;
}

static long attempt_file(Blocking *blocking, bool may_block)
{
    const Call *call = blocking->call;
    struct iovec buffer = {(void *)call->arg[1], call->arg[2]};
    bool is_vector = call->number == SYS_readv;
    long arg[6] = {
        0,         is_vector ? call->arg[1] : (long)&buffer, is_vector ? call->arg[2] : 1, -1, 0,
        RWF_NOWAIT};
    long result = may_block ? -EOPNOTSUPP : blocking_call(blocking, SYS_preadv2, arg, false);
    if (LIKELY(result != -EOPNOTSUPP))
        return result;
    if (!may_block && blocking_is_in_place(blocking))
        files_set_kind(blocking->file->poll.fd, FILE_WAITING);
    return call_as_asked(blocking);
}

static long receive(Call *call, File *file, FileKind kind, int flags)
{
    bool is_stream = kind_is_stream_socket(kind);
    if (is_stream && files_has_low_water(call->thread, file->poll.fd))
        return files_call_keeping(call);
    if (!is_stream)
        flags &= ~MSG_WAITALL;
    if (UNLIKELY(flags & MSG_WAITALL) && (!has_buffer(call) || flags & MSG_PEEK))
        return files_call_keeping(call);
    Receipt receipt = {.blocking = {.call = call,
                                    .file = file,
                                    .attempt = !kind_is_socket(kind)   ? attempt_file
                                               : kind == FILE_DATAGRAM ? attempt_datagram
                                               : has_buffer(call)      ? attempt_buffer
                                                                       : attempt_message,
                                    .direction = POLLER_READ,
                                    .is_exclusive = !(flags & MSG_PEEK),
                                    .may_be_direct = !(flags & MSG_WAITALL),
                                    .serves_clients = kind == FILE_DATAGRAM && !(flags & MSG_PEEK),
                                    .is_held = flags & MSG_WAITALL,
                                    .edges = netpoll_edges(&file->poll)},
                       .kind = kind,
                       .flags = flags};
    receipt.blocking.skips_first = kind == FILE_TCP && !PEEK(file->poll.was_unusual) &&
                                   PEEK(file->poll.watched) & POLLER_READ &&
                                   PEEK(file->drained_at) == receipt.blocking.edges + 1;
    long result = blocking_run(&receipt.blocking);
    if (UNLIKELY(result == -ENOTSOCK))
        return files_call_afresh(call, file);
    return receipt.done ? (long)receipt.done : result;
}

static long receive_from_pipe(Call *call, File *file)
{
    return receive(call, file, FILE_PIPE, 0);
}

/* Most files are read only a few times, and their kind matters only if it is a terminal. Ms block
 * the signal that would stop a background reader of one, so the kernel then answers EIO. */
static FLATTEN long read_opened(Call *call, File *file)
{
    POKE(file->uses, PEEK(file->uses) + 1);
    long result = files_call_keeping(call);
    return UNLIKELY(result == -EIO) && files_kind(call->thread, file) == FILE_TERMINAL
               ? terminal_call(call)
               : result;
}

long sys_read(Call *call)
{
    File *file = files_find((int)call->arg[0]);
    if (file && PEEK(file->kind) == FILE_OPENED && PEEK(file->uses) < READS_BEFORE_ASKING &&
        !thread_bound(call->thread))
        return read_opened(call, file);
    Target target = blocking_target(call);
    if (target.kind == FILE_TERMINAL)
        call->kind = CALL_BLOCKS;
    if (!target.may_park || call->arg[2] <= 0)
        return blocking_pass(call, target);
    return target.kind == FILE_PIPE && call->number == SYS_read
               ? pipe_read(call, target.file, receive_from_pipe)
               : receive(call, target.file, target.kind, 0);
}

/* Unlike recvmsg, it returns at once when it has no room. */
long sys_readv(Call *call)
{
    struct iovec first;
    bool has_room =
        (size_t)call->arg[2] - 1 < UIO_MAXIOV && !COPY_IN(first, call->arg[1]) && first.iov_len;
    return has_room ? sys_read(call) : files_call_keeping(call);
}

static long receive_from_socket(Call *call, int flags)
{
    if (UNLIKELY(flags & MSG_OOB))
        has_taken_urgent_data = true;
    if (flags & NEVER_WAITS)
        return real_call_as(call, CALL_BRIEF);
    Target target = blocking_target(call);
    return target.may_park && kind_is_socket(target.kind) && !(flags & MSG_OOB)
               ? receive(call, target.file, target.kind, flags)
               : blocking_pass(call, target);
}

long sys_recvfrom(Call *call)
{
    return call->arg[2] > 0 ? receive_from_socket(call, (int)call->arg[3])
                            : files_call_keeping(call);
}

long sys_recvmsg(Call *call)
{
    struct msghdr message;
    long result = receive_from_socket(call, (int)call->arg[2]);
    if (result >= 0 && !COPY_IN(message, call->arg[1]))
        files_make_way(rights_find_last(&message));
    return result;
}
