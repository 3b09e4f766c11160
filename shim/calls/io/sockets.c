#include "shim/calls/io/sockets.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include "shim/base/user_memory.h"
#include "shim/calls/io/blocking.h"
#include "shim/calls/io/files_mode.h"
#include "shim/calls/io/files_waits.h"
#include "shim/core/call/real.h"

enum { SOCKET_TYPE = 0xf, TIMEOUT_READ_NEW = 66, TIMEOUT_WRITE_NEW = 67 };

static long note_files(long result, FileKind kind, long flags, long pair, uint32_t era)
{
    int fds[2] = {(int)result, -1};
    if (is_error(result) || (pair && COPY_IN(fds, pair)))
        return result;
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        files_note_new(fds[i], kind, flags & O_NONBLOCK, era);
    files_make_way(fds[1]);
    return result;
}

/* The call returns one descriptor or, if `pair` is an address, stores two there. */
static long make_files(Call *call, FileKind kind, long flags, long pair)
{
    uint32_t era = files_era();
    return note_files(real_call(call), kind, flags, pair, era);
}

static FileKind socket_kind(int domain, int type, int protocol)
{
    if ((type & SOCKET_TYPE) != SOCK_STREAM)
        return FILE_DATAGRAM;
    return (domain == AF_INET || domain == AF_INET6) && (!protocol || protocol == IPPROTO_TCP)
               ? FILE_TCP
               : FILE_STREAM;
}

long sys_socket(Call *call)
{
    const long *arg = call->arg;
    return make_files(call, socket_kind((int)arg[0], (int)arg[1], (int)arg[2]), arg[1], 0);
}

long sys_socketpair(Call *call)
{
    const long *arg = call->arg;
    return make_files(call, socket_kind((int)arg[0], (int)arg[1], (int)arg[2]), arg[1], arg[3]);
}

long sys_pipe(Call *call)
{
    return make_files(call, FILE_PIPE, call->number == SYS_pipe2 ? call->arg[1] : 0, call->arg[0]);
}

long sys_eventfd(Call *call)
{
    return make_files(call, FILE_COUNTER, call->number == SYS_eventfd2 ? call->arg[1] : 0, 0);
}

long sys_timerfd_create(Call *call)
{
    return make_files(call, FILE_COUNTER, call->arg[1], 0);
}

static long note_accepted(const Call *call, long result, FileKind kind, uint32_t era)
{
    return note_files(result, kind, call->number == SYS_accept4 ? call->arg[3] : 0, 0, era);
}

typedef struct Acceptance {
    Blocking blocking;
    bool is_listener; /* Once this call has found it so. */
} Acceptance;

static bool must_await_client(Blocking *blocking)
{
    bool *is_listener = &((Acceptance *)blocking)->is_listener;
    return !blocking_poll(blocking, POLLIN) &&
           (*is_listener || (*is_listener = blocking_option(blocking, SO_ACCEPTCONN)));
}

/* No flag makes one accept nonblocking. So look first; another process may still get there before
 * the call, which then blocks as any other does. */
static long attempt_accept(Blocking *blocking, bool may_block)
{
    if (!may_block && must_await_client(blocking))
        return -EAGAIN;
    FileKind kind = PEEK(blocking->file->kind);
    Call real = *blocking->call;
    real.arg[0] = blocking_begin_try(blocking, true);
    real.kind = may_block ? blocking_kind(blocking) : CALL_MAY_BLOCK;
    if (!blocking_is_in_place(blocking) || !kind_is_socket(kind))
        kind = FILE_UNKNOWN;
    uint32_t era = files_era();
    long result = files_call_waiting(&real, blocking->wait);
    blocking_end_try(blocking);
    /* A call that has begun to wait is a blocking one, and only that reports a shutdown. */
    if (UNLIKELY(result == -EAGAIN) && blocking->wait &&
        blocking_poll(blocking, POLLRDHUP) & POLLRDHUP)
        return -EINVAL;
    return note_accepted(&real, result, kind, era);
}

long sys_accept(Call *call)
{
    Target target = blocking_target(call);
    File *file = target.file;
    if (!kind_is_socket(target.kind))
        return blocking_pass(call, target);
    bool has_bad_flags =
        call->number == SYS_accept4 && (int)call->arg[3] & ~(SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (!target.may_park || has_bad_flags) {
        uint32_t era = files_era();
        return note_accepted(call, files_call_keeping(call), target.kind, era);
    }
    Acceptance acceptance = {.blocking = {.call = call,
                                          .file = file,
                                          .attempt = attempt_accept,
                                          .direction = POLLER_READ,
                                          .is_exclusive = true,
                                          .may_be_direct = true,
                                          .serves_clients = true,
                                          .edges = netpoll_edges(&file->poll)}};
    return blocking_run(&acceptance.blocking);
}

long sys_setsockopt(Call *call)
{
    int fd = (int)call->arg[0], level = (int)call->arg[1], name = (int)call->arg[2];
    if (level == SOL_SOCKET && name == SO_RCVLOWAT)
        files_note_low_water();
    /* A layer such as TLS ends reads at its own records. */
    if (level == IPPROTO_TCP && name == TCP_ULP && files_peek_kind(fd) == FILE_TCP)
        files_set_kind(fd, FILE_STREAM);
    bool is_timeout =
        level == SOL_SOCKET && (name == SO_RCVTIMEO || name == SO_SNDTIMEO ||
                                name == TIMEOUT_READ_NEW || name == TIMEOUT_WRITE_NEW);
    long seconds;
    if (is_timeout && !COPY_IN(seconds, call->arg[3]) && seconds < 0 &&
        !(thread_bound(call->thread) & BOUND_FILTER))
        files_note_negative_timeout(call->thread, fd);
    long result = real_call(call);
    File *file = files_find(fd);
    if (file && is_timeout)
        files_note_change(fd, PEEK(file->seems_nonblocking));
    /* The first write then connects, and only a blocking one waits to see how that ends. */
    if (!result && level == IPPROTO_TCP && name == TCP_FASTOPEN_CONNECT)
        files_set_kind(fd, FILE_WAITING);
    return result;
}
