#include "shim/calls/io/readiness.h"

#include <string.h>

#include "shim/base/pool.h"
#include "shim/base/user_memory.h"
#include "shim/calls/io/epolls.h"
#include "shim/calls/io/files_kind.h"
#include "shim/calls/io/files_waits.h"
#include "shim/core/call/real.h"
#include "shim/core/call/wait.h"
#include "shim/core/signal/deliver.h"
#include "shim/core/signal/expose.h"
#include "shim/core/signal/mask.h"
#include "shim/core/signal/state.h"
#include "shim/core/thread/binding.h"

static PER_RUN Pool pool;

bool readiness_add(Readiness *readiness, int fd, unsigned directions)
{
    File *file = files_get(fd);
    if (!file || readiness->count == INTERESTS_MAX)
        return false;
    if (readiness->count == INTERESTS_INLINE) {
        Interest *many = pool_take(&pool, INTERESTS_MAX * sizeof *many);
        if (!many)
            return false;
        readiness->interests = memcpy(many, readiness->first_few, sizeof readiness->first_few);
    }
    readiness->interests[readiness->count++] =
        (Interest){.file = file,
                   .generation = file->generation,
                   .edges = netpoll_edges(&file->poll),
                   .wait = {.events = directions,
                            .is_exclusive = readiness->is_exclusive,
                            .is_direct = readiness->is_direct}};
    return true;
}

long readiness_call(Readiness *readiness, long number, const long args[6], Nanos span)
{
    Thread *thread = readiness->call->thread;
    long result = span ? real_call_with(thread, number, args,
                                        readiness->is_direct ? CALL_DIRECT : CALL_BLOCKS)
                       : real_try(thread, number, args);
    return is_restart(result) ? -EINTR : result;
}

static long ask_kernel(Readiness *readiness)
{
    Deadline deadline = readiness->deadline;
    return readiness->ask(readiness,
                          deadline.at == FOREVER ? FOREVER : deadline_remaining(deadline));
}

static bool take_firings(Readiness *readiness)
{
    bool has_fired = false;
    for (unsigned i = 0; i < readiness->count; i++)
        has_fired |= netpoll_take_firing(&readiness->interests[i].wait);
    return has_fired;
}

/* Among the plain files are those that report a change only to the first who asks. */
static bool can_watch(Thread *thread, File *file)
{
    FileKind kind = files_kind(thread, file);
    return kind == FILE_EPOLL ? !epolls_are_off_limits()
                              : kind != FILE_PLAIN && kind != FILE_WAITING;
}

static bool can_go_on_parking(Readiness *readiness)
{
    if (thread_bound(readiness->call->thread))
        return false;
    for (unsigned i = 0; i < readiness->count; i++) {
        Interest *interest = &readiness->interests[i];
        if (!PEEK(interest->wait.desc->watched))
            return false;
    }
    return true;
}

/* A ready descriptor comes before a signal, which then stays where it is. epoll is never restarted,
 * so even an ignored signal ends it. Returns 0 if the wait goes on. */
static COLD long ask_before_signal(Readiness *readiness)
{
    long result = readiness->ask(readiness, 0);
    return !result && signal_settle(readiness->call->thread, readiness->is_exclusive) ? -EINTR
                                                                                      : result;
}

static long park_and_ask(Readiness *readiness)
{
    Thread *thread = readiness->call->thread;
    long result = 0, error = 0;
    readiness->has_waited = true;
    while (!result && !error) {
        if (!take_firings(readiness)) {
            if (UNLIKELY(!can_go_on_parking(readiness)))
                return ask_kernel(readiness);
            if (signal_is_flagged(thread) && (result = ask_before_signal(readiness)))
                return result;
            error = thread_wait(thread, readiness->deadline);
            if (!take_firings(readiness) && !error && !expose_is_wanted(thread))
                continue;
        }
        result = readiness->ask(readiness, 0);
    }
    return result || error == -ETIMEDOUT ? result : error;
}

/* Makes the plain blocking call. If that is cut, the rest of its time is spent parked. */
static long ask_directly(Readiness *readiness)
{
    long result = ask_kernel(readiness);
    readiness->is_direct = false;
    if (LIKELY(result != DIRECT_CALL_CUT))
        return result;
    /* A bound Thread goes back to the kernel. Parking checks what is watched. */
    for (unsigned i = 0; i < readiness->count; i++)
        netpoll_end_direct(&readiness->interests[i].wait, !thread_bound(readiness->call->thread));
    readiness->has_waited = true;
    return (result = readiness->ask(readiness, 0)) ? result : park_and_ask(readiness);
}

static long join_and_wait(Readiness *readiness)
{
    Interest *end = readiness->interests + readiness->count, *each = readiness->interests;
    while (each < end && can_watch(readiness->call->thread, each->file) &&
           files_join(each->file, &each->wait, false, each->generation, each->edges))
        each++;
    bool has_joined = each == end;
    call_note_wait();
    long result = !has_joined            ? 0
                  : readiness->is_direct ? ask_directly(readiness)
                                         : park_and_ask(readiness);
    readiness->is_direct = false;
    while (each-- > readiness->interests)
        files_leave(&each->wait);
    return has_joined ? result : ask_kernel(readiness);
}

static bool ask_first(void *arg, bool has_given_way)
{
    Readiness *readiness = arg;
    if (has_given_way && UNLIKELY(thread_bound(readiness->call->thread))) {
        readiness->first_answer = ask_kernel(readiness);
        return true;
    }
    readiness->first_answer = readiness->ask(readiness, 0);
    for (unsigned i = 0; has_given_way && readiness->first_answer > 0 && i < readiness->count; i++)
        netpoll_rest(&readiness->interests[i].file->poll);
    return readiness->first_answer;
}

static long await_events(Readiness *readiness, Nanos span)
{
    if (!span)
        return readiness->ask(readiness, 0);
    readiness->deadline = deadline_after(span);
    readiness->count = 0;
    long result = signal_is_flagged(readiness->call->thread) ? ask_before_signal(readiness) : 0;
    if (UNLIKELY(result || thread_bound(readiness->call->thread)))
        return result ? result : readiness->ask(readiness, span);
    readiness->interests = readiness->first_few;
    readiness->is_direct = call_prefers_direct() && !call_expects_input();
    bool is_listed = readiness->list(readiness);
    readiness->is_direct &= is_listed;
    if (!readiness->is_direct && call_try_in_turn(ask_first, readiness))
        result = readiness->first_answer;
    else
        result = is_listed ? join_and_wait(readiness) : ask_kernel(readiness);
    if (readiness->interests != readiness->first_few)
        pool_give(&pool, readiness->interests);
    return result;
}

long readiness_await(Readiness *readiness, Nanos span, long mask, long mask_size)
{
    Thread *thread = readiness->call->thread;
    long result = mask_begin_swap(thread, mask, mask_size);
    if (!result)
        result = await_events(readiness, span);
    /* poll and select, though not epoll, see a signal even when they do not wait. */
    if (!result && !span && !readiness->is_exclusive && signal_is_due(thread))
        result = -EINTR;
    return mask_end_swap(thread, result);
}

long readiness_read_span(long address, Nanos *span)
{
    *span = FOREVER;
    return address ? timespec_read(address, span) : 0;
}

long readiness_await_timespec(Readiness *readiness, long address, long mask, long mask_size)
{
    Nanos span;
    long result = readiness_read_span(address, &span);
    if (result)
        return result;
    result = readiness_await(readiness, span, mask, mask_size);
    if (span && span != FOREVER && readiness->deadline.at) {
        struct timespec left = to_timespec(deadline_remaining(readiness->deadline));
        COPY_OUT(address, left);
    }
    return result;
}
