#include "shim/calls/io/blocking.h"

#include <limits.h>
#include <poll.h>

#include "shim/calls/io/files_mode.h"
#include "shim/calls/io/files_waits.h"
#include "shim/calls/io/terminal.h"
#include "shim/core/call/real.h"
#include "shim/core/call/wait.h"
#include "shim/core/signal/expose.h"

#define RETRY_MIN (20 * MILLISECOND)
#define RETRY_MAX SECOND
/* In place of a result: the wait has become a direct one, which it may do only once. */
#define WENT_DIRECT LONG_MIN

/* After a wake-up that found nothing. Another of its pool, which waits directly, has probably got
 * there first, and will go on doing so while the descriptor is watched for this one. */
static bool should_go_direct(const Blocking *blocking, Deadline deadline)
{
    return blocking->serves_clients && deadline.at == FOREVER &&
           PEEK(blocking->wait->desc->watched) && call_prefers_direct_in_pool();
}

/* For a Thread that was bound during its wait. The plain call would take the time-out and the mode
 * afresh, so the wait goes on here if that would show, unless a filter forbids it. */
static COLD bool moves_to_kernel(Blocking *blocking, Deadline deadline)
{
    return blocking_is_filtered(blocking) ||
           (deadline.at == FOREVER && blocking_is_in_place(blocking) &&
            files_patience(blocking->call->thread, blocking->file, blocking->direction) == FOREVER);
}

/* A last attempt follows a time-out or a signal, since what came first may not have been seen. */
static long wait_and_attempt(Blocking *blocking, Deadline deadline, bool may_go_direct)
{
    Thread *thread = blocking->call->thread;
    long result = -EAGAIN, error = 0;
    for (Nanos period = RETRY_MIN; result == -EAGAIN && !error;
         period = nanos_min(2 * period, RETRY_MAX)) {
        Deadline step = deadline;
        if (blocking->may_miss_events)
            step.at = nanos_min(step.at, clock_now() + period);
        bool has_fired;
        do {
            if (UNLIKELY(!PEEK(blocking->wait->desc->watched) ||
                         (thread_bound(thread) && moves_to_kernel(blocking, deadline))))
                return blocking->attempt(blocking, true);
            has_fired = netpoll_take_firing(blocking->wait);
        } while (!has_fired && !(error = thread_wait(thread, step)) && !expose_is_wanted(thread));
        if (error == -ETIMEDOUT && step.at < deadline.at)
            error = 0;
        blocking->edges = netpoll_edges(&blocking->file->poll);
        result = blocking->attempt(blocking, false);
        if (result == -EAGAIN && blocking->heeds_new_mode && (has_fired || error) &&
            blocking_is_nonblocking(blocking))
            return result;
        if (result == -EAGAIN && !error && may_go_direct && should_go_direct(blocking, deadline)) {
            netpoll_begin_direct(blocking->wait);
            return WENT_DIRECT;
        }
    }
    if (result != -EAGAIN || error == -ETIMEDOUT)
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
    return netpoll_end_direct(blocking->wait, !blocking_is_filtered(blocking))
               ? blocking->attempt(blocking, true)
               : wait_and_attempt(blocking, deadline, !has_waited);
}

static ON_CALL_PATH long wait_until_done(Blocking *blocking, Deadline deadline)
{
    long result = blocking->wait->is_direct ? call_directly(blocking, deadline, false)
                                            : wait_and_attempt(blocking, deadline, true);
    return UNLIKELY(result == WENT_DIRECT) ? call_directly(blocking, deadline, true) : result;
}

/* A try on a pipe would cost more than it saved. */
static bool prefers_direct(Blocking *blocking)
{
    bool is_suited = netpoll_has_waits(&blocking->file->poll)
                         ? blocking->serves_clients && call_prefers_direct_in_pool()
                         : blocking->may_be_direct && call_prefers_direct();
    return is_suited && !(call_expects_input() && PEEK(blocking->file->kind) != FILE_PIPE);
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
    blocking_release(blocking);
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
    blocking_release(blocking);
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
