#include "shim/io/receive.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "shim/io/blocking.h"
#include "shim/io/terminal.h"

static const int NEVER_WAITS = MSG_DONTWAIT | MSG_ERRQUEUE;

typedef struct Receipt {
    Blocking blocking;
    FileKind kind;
    int flags;
    size_t done; /* With MSG_WAITALL. */
} Receipt;

/* Unless it ends at urgent data, an error or a bad buffer, a short read leaves TCP with nothing. */
static void note_if_drained(Receipt *receipt, const long *arg, long result)
{
    File *file = receipt->blocking.file;
    char last;
    if (receipt->kind == FILE_TCP && result > 0 && result < arg[2] && !receipt->flags &&
        arg[0] == file->poll.fd && !COPY_IN(last, arg[1] + arg[2] - 1))
        POKE(file->drained_at, receipt->blocking.edges + 1);
}

static long make(Receipt *receipt, long number, const long *arg, bool may_block)
{
    Thread *thread = receipt->blocking.call->thread;
    return may_block ? real_call_with(thread, number, arg, CALL_BLOCKS)
                     : real_try(thread, number, arg);
}

/* read and recvfrom. */
static long attempt_buffer(Blocking *blocking, int fd, bool may_block)
{
    Receipt *receipt = (Receipt *)blocking;
    const Call *call = blocking->call;
    bool has_address = call->number == SYS_recvfrom;
    const long arg[6] = {fd,
                         call->arg[1] + (long)receipt->done,
                         call->arg[2] - (long)receipt->done,
                         receipt->flags | (may_block ? 0 : MSG_DONTWAIT),
                         has_address ? call->arg[4] : 0,
                         has_address ? call->arg[5] : 0};
    /* An error that follows some data belongs to the next call. */
    if (UNLIKELY(receipt->done) && (blocking_poll(call->thread, fd, POLLIN) & (POLLERR | POLLNVAL)))
        return 0;
    long result = make(receipt, SYS_recvfrom, arg, may_block);
    note_if_drained(receipt, arg, result);
    if (LIKELY(!(receipt->flags & MSG_WAITALL)) || result <= 0)
        return result;
    receipt->done += result;
    /* The end of the file may have come with this data, and would raise no new event. */
    return result == arg[2] || may_block ? 0 : attempt_buffer(blocking, fd, false);
}

/* readv and recvmsg. */
static long attempt_message(Blocking *blocking, int fd, bool may_block)
{
    Receipt *receipt = (Receipt *)blocking;
    const Call *call = blocking->call;
    struct msghdr message = {.msg_iov = (void *)call->arg[1], .msg_iovlen = call->arg[2]};
    const long arg[6] = {fd, call->number == SYS_readv ? (long)&message : call->arg[1],
                         receipt->flags | (may_block ? 0 : MSG_DONTWAIT)};
    return make(receipt, SYS_recvmsg, arg, may_block);
}

static long attempt_file(Blocking *blocking, int fd, bool may_block)
{
    const Call *call = blocking->call;
    struct iovec buffer = {(void *)call->arg[1], call->arg[2]};
    bool is_vector = call->number == SYS_readv;
    long arg[6] = {
        fd,        is_vector ? call->arg[1] : (long)&buffer, is_vector ? call->arg[2] : 1, -1, 0,
        RWF_NOWAIT};
    long result = may_block ? -EOPNOTSUPP : real_try(call->thread, SYS_preadv2, arg);
    if (LIKELY(result != -EOPNOTSUPP))
        return result;
    if (!may_block && fd == blocking->file->poll.fd)
        files_set_kind(fd, FILE_PLAIN, 0);
    return real_call_with(call->thread, SYS_readv, arg, CALL_BLOCKS);
}

static long receive(Call *call, File *file, FileKind kind, int flags)
{
    bool has_buffer = call->number == SYS_read || call->number == SYS_recvfrom;
    bool is_stream = kind <= FILE_STREAM;
    if (PEEK(file->seems_nonblocking) ||
        (is_stream && files_has_low_water(call->thread, file->poll.fd)))
        return real_call(call);
    if (!is_stream)
        flags &= ~MSG_WAITALL;
    if (UNLIKELY(flags & MSG_WAITALL) && (!has_buffer || flags & MSG_PEEK))
        return real_call(call);
    Receipt receipt = {.blocking = {.call = call,
                                    .file = file,
                                    .attempt = kind > FILE_DATAGRAM ? attempt_file
                                               : has_buffer         ? attempt_buffer
                                                                    : attempt_message,
                                    .direction = POLLER_READ,
                                    .is_exclusive = !(flags & MSG_PEEK),
                                    .edges = netpoll_edges(&file->poll)},
                       .kind = kind,
                       .flags = flags};
    receipt.blocking.skips_first = kind == FILE_TCP && !PEEK(file->poll.was_unusual) &&
                                   PEEK(file->poll.watched) & POLLER_READ &&
                                   PEEK(file->drained_at) == receipt.blocking.edges + 1;
    long result = blocking_run(&receipt.blocking);
    return receipt.done ? (long)receipt.done : result;
}

long sys_read(Call *call)
{
    File *file = blocking_file(call);
    FileKind kind = file ? files_kind(call->thread, file) : FILE_TERMINAL;
    if (kind == FILE_TERMINAL)
        return terminal_call(call, CALL_BLOCKS);
    return kind < FILE_PLAIN && call->arg[2] > 0 ? receive(call, file, kind, 0) : real_call(call);
}

/* Unlike recvmsg, it returns at once when it has no room. */
long sys_readv(Call *call)
{
    struct iovec first;
    bool has_room =
        (size_t)call->arg[2] - 1 < UIO_MAXIOV && !COPY_IN(first, call->arg[1]) && first.iov_len;
    return has_room ? sys_read(call) : real_call(call);
}

static long receive_from_socket(Call *call, int flags)
{
    if (flags & NEVER_WAITS)
        return real_call_as(call, CALL_BRIEF);
    File *file = flags & MSG_OOB ? NULL : blocking_file(call);
    FileKind kind = file ? files_kind(call->thread, file) : FILE_PLAIN;
    return kind <= FILE_DATAGRAM ? receive(call, file, kind, flags) : real_call(call);
}

long sys_recvfrom(Call *call)
{
    return call->arg[2] > 0 ? receive_from_socket(call, (int)call->arg[3]) : real_call(call);
}

long sys_recvmsg(Call *call)
{
    return receive_from_socket(call, (int)call->arg[2]);
}
