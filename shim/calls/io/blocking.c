#include "shim/calls/io/blocking.h"

#include <fcntl.h>
#include <poll.h>

#include "shim/calls/io/files_mode.h"
#include "shim/calls/io/files_waits.h"
#include "shim/calls/io/terminal.h"
#include "shim/core/call/real.h"
#include "shim/core/call/wait.h"
#include "shim/core/signal/expose.h"

#define RETRY_MIN (20 * MILLISECOND)
#define RETRY_MAX SECOND

static void release(Blocking *blocking)
{
    if (blocking->is_held)
        files_release(blocking->file);
    blocking->is_held = false;
}

int blocking_begin_try(Blocking *blocking, bool may_block)
{
    if (UNLIKELY(may_block))
        release(blocking);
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

static bool is_nonblocking(Blocking *blocking)
{
    long flags = TRY(blocking->call->thread, fcntl, blocking_begin_try(blocking, false), F_GETFL);
    blocking_end_try(blocking);
    return flags >= 0 && flags & O_NONBLOCK;
}

/* What wait_and_attempt returns once its wait has become a direct one. */
enum { GOES_DIRECT = DIRECT_CALL_CUT };

/* After a wake-up that found nothing. Another of its pool, which waits directly, has probably got
 * there first, and will go on doing so while the descriptor is watched for this one. */
static bool goes_direct(Blocking *blocking, Deadline deadline)
{
    if (!blocking->serves_clients || deadline.at != FOREVER ||
        !PEEK(blocking->wait->desc->watched) || !call_prefers_direct_in_pool())
        return false;
    blocking->serves_clients = false;
    netpoll_begin_direct(blocking->wait);
    return true;
}

/* A last attempt follows a time-out or a signal, since what came first may not have been seen. */
static long wait_and_attempt(Blocking *blocking, Deadline deadline)
{
    Thread *thread = blocking->call->thread;
    long result = -EAGAIN, error = 0;
    for (Nanos period = RETRY_MIN; result == -EAGAIN && !error;
         period = nanos_min(2 * period, RETRY_MAX)) {
        Deadline step = deadline;
        if (blocking->may_miss_events)
            step.at = nanos_min(step.at, clock_now() + period);
        while (!netpoll_take_firing(blocking->wait)) {
            if (UNLIKELY(thread_bound(thread) || !PEEK(blocking->wait->desc->watched)))
                return blocking->attempt(blocking, true);
            if ((error = thread_wait(thread, step)) || expose_is_wanted(thread))
                break;
        }
        if (error == -ETIMEDOUT && step.at < deadline.at)
            error = 0;
        blocking->edges = netpoll_edges(&blocking->file->poll);
        result = blocking->attempt(blocking, false);
        if (result == -EAGAIN && !error && goes_direct(blocking, deadline))
            return GOES_DIRECT;
    }
    if (result != -EAGAIN || error == -ETIMEDOUT ||
        (blocking->heeds_new_mode && is_nonblocking(blocking)))
        return result;
    return deadline.at == FOREVER ? RESTART_IF_ALLOWED : -EINTR;
}

/* Makes the plain blocking call. If that is cut, the rest of its time is spent parked. The wait has
 * begun for the program, so a signal that keeps the call from the kernel must interrupt it too. One
 * that `has_waited` before is not ended by a new mode. */
static long call_directly(Blocking *blocking, Deadline deadline, bool has_waited)
{
    long result = blocking->attempt(blocking, true);
    if (LIKELY(result != DIRECT_CALL_CUT && result != RESTART_ALWAYS &&
               (result != -EAGAIN || !has_waited)))
        return result;
    return netpoll_end_direct(blocking->wait) ? blocking->attempt(blocking, true)
                                              : wait_and_attempt(blocking, deadline);
}

static ON_CALL_PATH long wait_until_done(Blocking *blocking, Deadline deadline)
{
    long result = blocking->wait->is_direct ? call_directly(blocking, deadline, false)
                                            : wait_and_attempt(blocking, deadline);
    return UNLIKELY(result == GOES_DIRECT) ? call_directly(blocking, deadline, true) : result;
}

static bool prefers_direct(Blocking *blocking)
{
    if (netpoll_has_waits(&blocking->file->poll))
        return blocking->serves_clients && call_prefers_direct_in_pool();
    return blocking->may_be_direct && call_prefers_direct();
}

/* A filter that has bound the Thread meanwhile may forbid asking. */
static bool may_be_readable(void *arg)
{
    Blocking *blocking = arg;
    return thread_bound(blocking->call->thread) || blocking_poll(blocking, POLLIN | POLLRDHUP);
}

typedef struct FirstTry {
    Blocking *blocking;
    uint32_t generation;
    long result;
} FirstTry;

/* While it gave way, it may have been bound, or the number may have gone to another file. */
static ON_CALL_PATH bool try_first(void *arg, bool has_given_way)
{
    FirstTry *first = arg;
    Blocking *blocking = first->blocking;
    first->result = has_given_way && (thread_bound(blocking->call->thread) ||
                                      blocking->file->generation != first->generation)
                        ? RESTART_ALWAYS
                        : blocking->attempt(blocking, false);
    if (has_given_way && first->result >= 0)
        netpoll_rest(&blocking->file->poll);
    return first->result != -EAGAIN;
}

static ON_CALL_PATH long run(Blocking *blocking)
{
    File *file = blocking->file;
    uint32_t generation = file->generation;
    bool is_direct = prefers_direct(blocking);
    bool skips_first = is_direct || blocking->skips_first;
    FirstTry first = {blocking, generation, -EAGAIN};
    if (!skips_first &&
        (blocking->may_be_direct ? call_try_in_turn(try_first, &first) : try_first(&first, false)))
        return first.result;
    Nanos patience = files_patience(blocking->call->thread, file, blocking->direction);
    if (!patience)
        return skips_first ? blocking->attempt(blocking, false) : -EAGAIN;
    if (UNLIKELY(patience == PATIENCE_UNKNOWN))
        return blocking->attempt(blocking, true);
    chaos_window();
    PollWait wait = {.events = blocking->direction,
                     .is_exclusive = blocking->is_exclusive,
                     .is_direct = is_direct};
    if (UNLIKELY(!files_join(file, &wait, blocking->is_held, generation, blocking->edges)))
        return blocking->attempt(blocking, true);
    release(blocking);
    call_note_wait();
    blocking->wait = &wait;
    long result = wait_until_done(blocking, deadline_after(patience));
    /* Asking costs less than waking another G to try. What a signalfd holds depends on who asks. */
    if (wait.is_exclusive && wait.events == POLLER_READ && PEEK(file->kind) <= FILE_PIPE)
        netpoll_spare_others(&wait, may_be_readable, blocking);
    blocking->wait = NULL;
    files_leave(&wait);
    return result;
}

ON_CALL_PATH long blocking_run(Blocking *blocking)
{
    if (blocking->is_held && UNLIKELY(!(blocking->is_held = files_hold(blocking->file))))
        return blocking->attempt(blocking, true);
    long result = run(blocking);
    release(blocking);
    return result;
}

/* The mode of a shared file may have changed through another descriptor. */
long blocking_pass(Call *call, Target target)
{
    if (target.kind == FILE_PLAIN)
        return real_call(call);
    if (target.kind == FILE_TERMINAL)
        return terminal_call(call);
    if (!PEEK(target.file->seems_nonblocking))
        return files_call_keeping(call);
    if (kind_can_be_tried(target.kind))
        call->kind = CALL_BRIEF;
    return files_is_private(target.file) ? real_call(call) : files_call_keeping(call);
}
