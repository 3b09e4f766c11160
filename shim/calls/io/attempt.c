#include "shim/calls/io/attempt.h"

#include <fcntl.h>
#include <poll.h>

#include "shim/calls/io/files_mode.h"
#include "shim/calls/io/files_waits.h"
#include "shim/core/call/real.h"
#include "shim/core/thread/binding.h"

void blocking_release(Blocking *blocking)
{
    if (blocking->is_held)
        files_release(blocking->file);
    blocking->is_held = false;
}

int blocking_begin_try(Blocking *blocking, bool may_block)
{
    if (UNLIKELY(may_block))
        blocking_release(blocking);
    return blocking->wait ? netpoll_begin_try(blocking->wait, may_block) : blocking->file->poll.fd;
}

void blocking_end_try(Blocking *blocking)
{
    if (blocking->wait)
        netpoll_end_try(blocking->wait);
}

CallKind blocking_kind(const Blocking *blocking)
{
    return blocking->wait && blocking->wait->is_direct ? CALL_DIRECT : CALL_BLOCKS;
}

static __attribute__((noinline)) long call_and_block(Blocking *blocking, long number,
                                                     const long args[6])
{
    Call call = {.number = number,
                 .arg = {args[0], args[1], args[2], args[3], args[4], args[5]},
                 .thread = blocking->call->thread,
                 .kind = blocking_kind(blocking)};
    return files_call_waiting(&call, blocking->wait);
}

ON_CALL_PATH long blocking_call(Blocking *blocking, long number, long args[6], bool may_block)
{
    args[0] = blocking_begin_try(blocking, may_block);
    long result = UNLIKELY(may_block) ? call_and_block(blocking, number, args)
                                      : real_try_in_line(blocking->call->thread, number, args);
    blocking_end_try(blocking);
    return result;
}

long blocking_poll(Blocking *blocking, short events)
{
    struct pollfd entry = {blocking_begin_try(blocking, false), events, 0};
    const long args[6] = {(long)&entry, 1, ARCH_POLL_AT_ONCE};
    long ready = entry.fd < 0 ? -EBADF : real_try(blocking->call->thread, ARCH_SYS_POLL, args);
    blocking_end_try(blocking);
    return ready < 0 ? POLLNVAL : entry.revents;
}

bool blocking_was_unusual(const Blocking *blocking)
{
    PollDesc *desc = blocking->wait ? blocking->wait->desc : &blocking->file->poll;
    return PEEK(desc->was_unusual);
}

/* POLLERR alone may only mean a message in the error queue. */
bool blocking_has_failed(Blocking *blocking)
{
    return !(~blocking_poll(blocking, 0) & (POLLERR | POLLHUP));
}

int blocking_ask(Blocking *blocking, unsigned long request)
{
    int answer = 0;
    TRY(blocking->call->thread, ioctl, blocking_begin_try(blocking, false), (long)request,
        (long)&answer);
    blocking_end_try(blocking);
    return answer;
}

int blocking_option(Blocking *blocking, int name)
{
    int value =
        files_socket_option(blocking->call->thread, blocking_begin_try(blocking, false), name);
    blocking_end_try(blocking);
    return value;
}

bool blocking_is_in_place(const Blocking *blocking)
{
    return !blocking->wait || blocking->wait->desc == &blocking->file->poll;
}

bool blocking_is_nonblocking(Blocking *blocking)
{
    long flags = TRY(blocking->call->thread, fcntl, blocking_begin_try(blocking, false), F_GETFL);
    blocking_end_try(blocking);
    return flags >= 0 && flags & O_NONBLOCK;
}

bool blocking_is_filtered(const Blocking *blocking)
{
    return thread_bound(blocking->call->thread) & BOUND_FILTER;
}
