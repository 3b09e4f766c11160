#include "shim/calls/io/transmit.h"

#include <limits.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "shim/base/user_memory.h"
#include "shim/calls/io/blocking.h"
#include "shim/calls/io/files_waits.h"
#include "shim/calls/io/pipe_levels.h"
#include "shim/calls/io/rights.h"
#include "shim/core/call/real.h"

/* Any other flag means something for the call as a whole, which then is left to the kernel. */
static const int DIVISIBLE_FLAGS = MSG_NOSIGNAL | MSG_MORE | MSG_DONTROUTE;
/* The kernel cuts any transfer to this. */
static const size_t SIZE_LIMIT = 0x7ffff000;

/* What is left is the rest of `buffer`, and then the buffers in `message`. */
typedef struct Transmission {
    Blocking blocking;
    struct iovec buffer;
    struct msghdr message;
    int flags;
    FileKind kind;
    size_t done;
} Transmission;

static COLD long write_as_asked(Transmission *sending, long flags)
{
    long number = sending->blocking.call->number;
    struct msghdr rest = sending->message;
    long arg[6] = {0, (long)sending->buffer.iov_base, (long)sending->buffer.iov_len, flags};
    if (sending->buffer.iov_len)
        rest = (struct msghdr){.msg_iov = &sending->buffer, .msg_iovlen = 1};
    if (number == SYS_writev || number == SYS_sendmsg) {
        arg[1] = number == SYS_writev ? (long)rest.msg_iov : (long)&rest;
        arg[2] = number == SYS_writev ? (long)rest.msg_iovlen : flags;
    }
    return blocking_call(&sending->blocking, number, arg, true);
}

static ON_CALL_PATH long write_some(Transmission *sending, bool may_block, bool is_silent)
{
    const struct iovec *buffer = &sending->buffer;
    const struct msghdr *message = &sending->message;
    bool is_single = buffer->iov_len;
    long flags = sending->flags | (may_block ? 0 : MSG_DONTWAIT) | (is_silent ? MSG_NOSIGNAL : 0);
    if (UNLIKELY(may_block) && blocking_is_filtered(&sending->blocking))
        return write_as_asked(sending, flags);
    long number = SYS_pwritev2, arg[6] = {0,
                                          is_single ? (long)buffer : (long)message->msg_iov,
                                          is_single ? 1 : (long)message->msg_iovlen,
                                          -1,
                                          0,
                                          may_block ? 0 : RWF_NOWAIT};
    if (sending->kind != FILE_PIPE) {
        number = is_single ? SYS_sendto : SYS_sendmsg;
        arg[1] = is_single ? (long)buffer->iov_base : (long)message;
        arg[2] = is_single ? (long)buffer->iov_len : flags;
        arg[3] = flags;
        arg[5] = 0;
    }
    return blocking_call(&sending->blocking, number, arg, may_block);
}

/* Unlike one that has just begun, a write that has waited on a Unix socket raises no SIGPIPE, and
 * takes the socket's error. */
static __attribute__((noinline)) long write_after_waiting(Transmission *sending, bool may_block)
{
    long result = write_some(sending, may_block, true);
    if (LIKELY(result != -EPIPE) || blocking_is_filtered(&sending->blocking))
        return result;
    if (blocking_option(&sending->blocking, SO_DOMAIN) != AF_UNIX)
        return write_some(sending, may_block, sending->done);
    int error = blocking_option(&sending->blocking, SO_ERROR);
    return error ? -error : -EPIPE;
}

/* Returns whether anything is left. */
static bool advance(Transmission *sending, size_t size)
{
    struct iovec *buffer = &sending->buffer;
    struct msghdr *message = &sending->message;
    sending->done += size;
    message->msg_controllen = 0;
    while (size >= buffer->iov_len) {
        size -= buffer->iov_len;
        if (!message->msg_iovlen-- || COPY_IN(*buffer, message->msg_iov++))
            return false;
    }
    buffer->iov_base = (char *)buffer->iov_base + size;
    buffer->iov_len -= size;
    /* Untouched, so it can go with the rest in one call. */
    if (!size && message->msg_iovlen) {
        buffer->iov_len = 0;
        message->msg_iov--;
        message->msg_iovlen++;
    }
    return sending->done < SIZE_LIMIT;
}

static long attempt(Blocking *blocking, bool may_block)
{
    Transmission *sending = (Transmission *)blocking;
    for (;;) {
        /* An error that follows some data belongs to the next call, except on a Unix socket. */
        if (UNLIKELY(sending->done) && sending->kind != FILE_PIPE &&
            blocking_was_unusual(blocking) && !blocking_is_filtered(blocking) &&
            blocking_has_failed(blocking) && blocking_option(blocking, SO_DOMAIN) != AF_UNIX)
            return 0;
        size_t offered = sending->buffer.iov_len;
        long result = sending->kind == FILE_STREAM && blocking->wait
                          ? write_after_waiting(sending, may_block)
                          : write_some(sending, may_block, sending->done);
        if (UNLIKELY(result == -EOPNOTSUPP) && sending->kind == FILE_PIPE && !may_block) {
            if (blocking_is_in_place(blocking))
                files_set_kind(blocking->file->poll.fd, FILE_WAITING);
            may_block = true;
        } else if (result <= 0 || !advance(sending, result) ||
                   (may_block && (size_t)result != offered)) {
            return result;
        }
    }
}

/* A pipe takes this much whole or not at all. */
static bool is_atomic(const Transmission *sending)
{
    return !sending->message.msg_iovlen && sending->buffer.iov_len <= PIPE_BUF;
}

static long transmit(Call *call, File *file, FileKind kind, Transmission *sending)
{
    sending->blocking = (Blocking){.call = call,
                                   .file = file,
                                   .attempt = attempt,
                                   .direction = POLLER_WRITE,
                                   .is_exclusive = true,
                                   .is_held = kind != FILE_PIPE || !is_atomic(sending),
                                   /* A full Unix socket reports nothing when it is shut down. */
                                   .may_miss_events = kind == FILE_STREAM,
                                   .heeds_new_mode = kind == FILE_PIPE,
                                   .edges = netpoll_edges(&file->poll)};
    sending->kind = kind;
    long result = blocking_run(&sending->blocking);
    if (UNLIKELY(result == -ENOTSOCK) && !sending->done)
        return files_call_afresh(call, file);
    return sending->done ? (long)sending->done : result;
}

static bool may_park_writer(Target target)
{
    return target.may_park && (kind_is_stream_socket(target.kind) || target.kind == FILE_PIPE);
}

static long write_buffer(Call *call, File *file, FileKind kind)
{
    Transmission sending = {.buffer = {(void *)call->arg[1], call->arg[2]}};
    return transmit(call, file, kind, &sending);
}

static long write_to_pipe(Call *call, File *file)
{
    return write_buffer(call, file, FILE_PIPE);
}

long sys_write(Call *call)
{
    Target target = blocking_target(call);
    if ((size_t)call->arg[2] - 1 >= SIZE_LIMIT || !may_park_writer(target))
        return blocking_pass(call, target);
    return target.kind == FILE_PIPE ? pipe_write(call, target.file, write_to_pipe)
                                    : write_buffer(call, target.file, target.kind);
}

long sys_writev(Call *call)
{
    Transmission sending = {
        .message = {.msg_iov = (void *)call->arg[1], .msg_iovlen = call->arg[2]}};
    struct iovec first;
    /* Unlike sendmsg, it does nothing at all when it has nothing to write. */
    bool has_data =
        (size_t)call->arg[2] - 1 < UIO_MAXIOV && !COPY_IN(first, call->arg[1]) && first.iov_len;
    Target target = blocking_target(call);
    return has_data && may_park_writer(target) ? transmit(call, target.file, target.kind, &sending)
                                               : blocking_pass(call, target);
}

static long send_to_socket(Call *call, Transmission *sending, bool is_plain)
{
    if (sending->flags & MSG_DONTWAIT)
        return real_call_as(call, CALL_BRIEF);
    Target target = blocking_target(call);
    return is_plain && !(sending->flags & ~DIVISIBLE_FLAGS) && target.may_park &&
                   kind_is_stream_socket(target.kind)
               ? transmit(call, target.file, target.kind, sending)
               : blocking_pass(call, target);
}

long sys_sendto(Call *call)
{
    Transmission sending = {.buffer = {(void *)call->arg[1], call->arg[2]},
                            .flags = (int)call->arg[3]};
    return send_to_socket(call, &sending, !call->arg[4] && (size_t)call->arg[2] - 1 < SIZE_LIMIT);
}

long sys_sendmsg(Call *call)
{
    Transmission sending = {.flags = (int)call->arg[2]};
    if (COPY_IN(sending.message, call->arg[1]))
        return real_call(call);
    if (rights_find_last(&sending.message) >= 0)
        files_note_sharing();
    /* Descriptors go with the first piece, but other control data may go with every one. */
    return send_to_socket(call, &sending,
                          !sending.message.msg_name && rights_are_all_control(&sending.message));
}

long sys_sendmmsg(Call *call)
{
    struct mmsghdr each;
    for (unsigned i = 0; i < (unsigned)call->arg[2] && i < UIO_MAXIOV &&
                         !COPY_IN(each, call->arg[1] + i * sizeof each);
         i++)
        if (rights_find_last(&each.msg_hdr) >= 0)
            files_note_sharing();
    return call->arg[3] & MSG_DONTWAIT ? real_call(call) : files_call_keeping(call);
}
