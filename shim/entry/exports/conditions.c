/* libc's own functions jump here, since an export would miss C11's calls and those of a library
 * loaded with RTLD_DEEPBIND. These run as the program does; calls/futex/condition.c has their
 * handlers. */
#include "shim/entry/exports/conditions.h"

#include <pthread.h>
#include <unistd.h>

#include "shim/base/export.h"
#include "shim/calls/futex/condition.h"
#include "shim/calls/futex/outsiders.h"
#include "shim/calls/futex/plain_mutex.h"
#include "shim/entry/exports/assumptions.h"
#include "shim/entry/exports/cleanup.h"

/* Where glibc records an attribute in a pthread_cond_t. */
typedef struct Mark {
    size_t byte;
    char bits;
} Mark;

static Mark shared_mark, monotonic_mark;

static struct {
    __typeof__(pthread_cond_signal) *signal, *broadcast;
    __typeof__(pthread_cond_wait) *wait;
    __typeof__(pthread_cond_timedwait) *timedwait;
    __typeof__(pthread_cond_clockwait) *clockwait;
    __typeof__(pthread_cancel) *cancel;
} original;

static bool has_mark(const pthread_cond_t *condition, Mark mark)
{
    return condition->__size[mark.byte] & mark.bits;
}

static bool is_ours(const pthread_cond_t *condition)
{
    if (UNLIKELY(has_mark(condition, shared_mark)))
        return false;
    if (LIKELY(thread_if_active()))
        return !outsiders_use_conditions();
    if (PEEK(weft_is_active))
        outsiders_note_condition();
    return false;
}

/* A waiter counts as a user of the mutex throughout, so that pthread_mutex_destroy refuses it. */
static int lock_again(pthread_mutex_t *mutex)
{
    uint32_t unlocked = 0;
    if (mutex_is_plain(mutex) && thread_if_active() &&
        (monopoly_swap(mutex_word(mutex), 0, 1) ||
         atomic_compare_exchange_strong(mutex_word(mutex), &unlocked, 1))) {
        mutex->__data.__owner = PEEK(thread_current()->tid);
        return 0;
    }
    int error = NEXT(pthread_mutex_lock)(mutex);
    mutex->__data.__nusers--;
    return error;
}

static void abandon(void *arg)
{
    Waiter *waiter = arg;
    if (waiter->stage != STAGE_NEW)
        syscall(CALL_CONDITION_LEAVE, waiter);
    if (waiter->stage >= STAGE_UNLOCKED)
        lock_again(waiter->mutex);
}

static COLD int queue_and_unlock(Waiter *waiter)
{
    if (waiter->stage == STAGE_NEW)
        syscall(CALL_CONDITION_WAIT, waiter, true);
    waiter->mutex->__data.__nusers++;
    int error = NEXT(pthread_mutex_unlock)(waiter->mutex);
    if (error)
        waiter->mutex->__data.__nusers--;
    else
        waiter->stage = STAGE_UNLOCKED;
    return error;
}

static int wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, Deadline deadline)
{
    struct _pthread_cleanup_buffer cleanup;
    Waiter waiter;
    pthread_testcancel();
    waiter.condition = condition;
    waiter.mutex = mutex;
    waiter.deadline = deadline;
    waiter.stage = STAGE_NEW;
    cleanup_push(&cleanup, abandon, &waiter);
    int error = mutex_is_plain(mutex) ? 0 : queue_and_unlock(&waiter);
    for (long why; !error && UNLIKELY((why = syscall(CALL_CONDITION_WAIT, &waiter, false)) > 0);) {
        if (why == CANCEL_WAS_ASKED)
            pthread_testcancel();
        else
            error = queue_and_unlock(&waiter);
    }
    cleanup_pop(&cleanup, error);
    if (error || (error = lock_again(mutex)))
        return error;
    return waiter.stage == STAGE_TIMED_OUT ? ETIMEDOUT : 0;
}

static int wait_on_clock(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                         const struct timespec *until)
{
    if (until->tv_nsec < 0 || until->tv_nsec >= SECOND ||
        (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC))
        return EINVAL;
    Nanos at = until->tv_sec < 0 ? 0 : from_timespec(*until);
    return wait_until(condition, mutex, (Deadline){clock, at});
}

static FLATTEN int on_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    return is_ours(condition) ? wait_until(condition, mutex, NO_DEADLINE)
                              : original.wait(condition, mutex);
}

static int on_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                        const struct timespec *until)
{
    clockid_t clock = has_mark(condition, monotonic_mark) ? CLOCK_MONOTONIC : CLOCK_REALTIME;
    return is_ours(condition) ? wait_on_clock(condition, mutex, clock, until)
                              : original.timedwait(condition, mutex, until);
}

static int on_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                        const struct timespec *until)
{
    return is_ours(condition) ? wait_on_clock(condition, mutex, clock, until)
                              : original.clockwait(condition, mutex, clock, until);
}

static int wake(pthread_cond_t *condition, int most)
{
    if (futex_table_may_have((FutexKey)condition))
        syscall(CALL_CONDITION_WAKE, condition, most);
    return 0;
}

static FLATTEN int on_signal(pthread_cond_t *condition)
{
    return is_ours(condition) ? wake(condition, 1) : original.signal(condition);
}

static int on_broadcast(pthread_cond_t *condition)
{
    return is_ours(condition) ? wake(condition, INT32_MAX) : original.broadcast(condition);
}

/* glibc interrupts only its own waits. The clock is the one public way to a thread's id. */
static int on_cancel(pthread_t target)
{
    clockid_t clock;
    bool is_live = thread_if_active() && !pthread_getcpuclockid(target, &clock);
    int error = original.cancel(target);
    if (is_live)
        syscall(CALL_NOTE_CANCEL, clock);
    return error;
}

/* Its bits are 0 unless the attribute sets exactly one. */
static Mark find_mark(int sharing, clockid_t clock)
{
    pthread_condattr_t attributes;
    pthread_cond_t sample;
    pthread_condattr_init(&attributes);
    pthread_condattr_setpshared(&attributes, sharing);
    pthread_condattr_setclock(&attributes, clock);
    pthread_cond_init(&sample, &attributes);
    Mark mark = {0};
    int bit_count = 0;
    for (size_t byte = 0; byte < sizeof sample; byte++) {
        for (unsigned char bits = sample.__size[byte]; bits; bits &= bits - 1)
            bit_count++;
        if (sample.__size[byte])
            mark = (Mark){byte, sample.__size[byte]};
    }
    return bit_count == 1 ? mark : (Mark){0};
}

size_t condition_list_detours(Detour detours[CONDITION_DETOUR_COUNT])
{
    shared_mark = find_mark(PTHREAD_PROCESS_SHARED, CLOCK_REALTIME);
    monotonic_mark = find_mark(PTHREAD_PROCESS_PRIVATE, CLOCK_MONOTONIC);
    detours[0] = (Detour){"pthread_cond_signal", on_signal, (void **)&original.signal};
    detours[1] = (Detour){"pthread_cond_broadcast", on_broadcast, (void **)&original.broadcast};
    detours[2] = (Detour){"pthread_cond_wait", on_wait, (void **)&original.wait};
    detours[3] = (Detour){"pthread_cond_timedwait", on_timedwait, (void **)&original.timedwait};
    detours[4] = (Detour){"pthread_cond_clockwait", on_clockwait, (void **)&original.clockwait};
    detours[5] = (Detour){"pthread_cancel", on_cancel, (void **)&original.cancel};
    bool is_known = shared_mark.bits && monotonic_mark.bits && assumptions.hold_for_plain_mutexes &&
                    assumptions.hold_for_clocks;
    return is_known ? CONDITION_DETOUR_COUNT : 0;
}
