#include "shim/calls/io/poll.h"

#include <poll.h>

#include "shim/base/user_memory.h"
#include "shim/calls/io/epolls.h"
#include "shim/calls/io/files_kind.h"
#include "shim/calls/io/files_waits.h"
#include "shim/calls/io/readiness.h"
#include "shim/core/call/real.h"
#include "shim/core/hidden/hidden.h"
#include "shim/core/signal/expose.h"

static Nanos from_milliseconds(long argument)
{
    return (int)argument < 0 ? FOREVER : (int)argument * MILLISECOND;
}

static long to_milliseconds(Nanos span)
{
    return span == FOREVER ? -1 : nanos_min((span + MILLISECOND - 1) / MILLISECOND, INT32_MAX);
}

/* The kernel has just written every entry, so they can be touched. */
static long mark_hidden(struct pollfd *entries, unsigned count, long ready)
{
    for (struct pollfd *entry = entries; entry < entries + count; entry++) {
        if (hidden_is(entry->fd)) {
            ready += !entry->revents;
            entry->revents = POLLNVAL;
        }
    }
    return ready;
}

/* Each `ask` uses the program's own call, which is the one that its filter allows. */
static long ask_poll(Readiness *readiness, Nanos span)
{
    const Call *call = readiness->call;
    struct timespec time = to_timespec(span);
    long timeout = call->number == SYS_poll ? to_milliseconds(span)
                   : span == FOREVER        ? 0
                                            : (long)&time;
    long ready = readiness_call(readiness, call->number,
                                (long[6]){call->arg[0], call->arg[1], timeout}, span);
    return ready < 0 ? ready : mark_hidden((void *)call->arg[0], call->arg[1], ready);
}

static bool list_poll(Readiness *readiness)
{
    const short writing = POLLOUT | POLLWRNORM | POLLWRBAND;
    const struct pollfd *entries = (const void *)readiness->call->arg[0];
    unsigned count = readiness->call->arg[1];
    struct pollfd entry;
    for (unsigned i = 0; i < count; i++) {
        if (COPY_IN(entry, entries + i))
            return false;
        unsigned directions = (entry.events & writing ? POLLER_WRITE : 0) |
                              (entry.events & ~writing || !entry.events ? POLLER_READ : 0);
        if (entry.fd >= 0 && !readiness_add(readiness, entry.fd, directions))
            return false;
    }
    return true;
}

long sys_poll(Call *call)
{
    Readiness readiness;
    readiness_prepare(&readiness, call, ask_poll, list_poll);
    return readiness_await(&readiness, from_milliseconds(call->arg[2]), 0, 0);
}

long sys_ppoll(Call *call)
{
    Readiness readiness;
    readiness_prepare(&readiness, call, ask_poll, list_poll);
    return readiness_await_timespec(&readiness, call->arg[2], call->arg[3], call->arg[4]);
}

static long block_on_epoll(const Call *call, const long arg[6], PollWait *wait)
{
    Call real = {.number = call->number,
                 .arg = {arg[0], arg[1], arg[2], arg[3]},
                 .thread = call->thread,
                 .kind = CALL_BLOCKS};
    long result = files_call_waiting(&real, wait);
    return is_restart(result) ? -EINTR : result;
}

static long ask_epoll(Readiness *readiness, Nanos span)
{
    const Call *call = readiness->call;
    struct timespec time = to_timespec(span);
    /* Only this M will see the signal, and a look from another would take a signalfd off the list.
     */
    if (expose_is_wanted(call->thread))
        epolls_retreat();
    long timeout = call->number != SYS_epoll_pwait2 ? to_milliseconds(span)
                   : span == FOREVER                ? 0
                                                    : (long)&time;
    /* The call keeps its file even if the descriptor is closed meanwhile. */
    PollWait *wait =
        readiness->count && readiness->interests->wait.g ? &readiness->interests->wait : NULL;
    long fd = wait ? netpoll_begin_try(wait, span) : call->arg[0];
    const long arg[6] = {fd, call->arg[1], call->arg[2], timeout};
    long result = span && !readiness->is_direct
                      ? block_on_epoll(call, arg, wait)
                      : readiness_call(readiness, call->number, arg, span);
    if (wait)
        netpoll_end_try(wait);
    return result;
}

/* For one that is inherited or duplicated. The number may be closed, and then a kind would stick to
 * whatever file gets it next. */
static COLD bool adopt_epoll(Thread *thread, int fd)
{
    File *file = files_get(fd);
    bool is_anonymous = file && files_kind(thread, file) == FILE_COUNTER;
    if (is_anonymous)
        files_set_kind(fd, FILE_EPOLL);
    return is_anonymous;
}

static bool list_epoll(Readiness *readiness)
{
    int fd = (int)readiness->call->arg[0];
    return (LIKELY(files_peek_kind(fd) == FILE_EPOLL) ||
            adopt_epoll(readiness->call->thread, fd)) &&
           readiness_add(readiness, fd, POLLER_READ);
}

static long await_epoll(Call *call, Nanos span, long mask, long mask_size)
{
    Readiness readiness;
    readiness_prepare(&readiness, call, ask_epoll, list_epoll);
    readiness.is_exclusive = true;
    readiness.count = 0;
    return readiness_await(&readiness, span, mask, mask_size);
}

long sys_epoll_wait(Call *call)
{
    return await_epoll(call, from_milliseconds(call->arg[3]), 0, 0);
}

long sys_epoll_pwait(Call *call)
{
    return await_epoll(call, from_milliseconds(call->arg[3]), call->arg[4], call->arg[5]);
}

long sys_epoll_pwait2(Call *call)
{
    Nanos span;
    long error = readiness_read_span(call->arg[3], &span);
    return error ? error : await_epoll(call, span, call->arg[4], call->arg[5]);
}
