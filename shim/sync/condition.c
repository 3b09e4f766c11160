/* glibc spends a dozen atomic operations on a wait and its signal. Here a waiter joins the futex
 * table before it unlocks the mutex, so a signaller who has held the mutex since will find it
 * there. The pthread_cond_t itself is only read, so glibc still creates and destroys it, and a
 * forked child finds it with no waiters.
 *
 * libc's own functions jump here, since an export would miss C11's calls and those of a library
 * loaded with RTLD_DEEPBIND. Their replacements run as the program does; the handlers run in weft.
 */
#include "shim/sync/condition.h"

#include <linux/futex.h>
#include <pthread.h>
#include <unistd.h>

#include "runtime/pace.h"
#include "runtime/park.h"
#include "shim/export.h"
#include "shim/gate/table.h"
#include "shim/start/activate.h"
#include "shim/sync/futex.h"
#include "shim/sync/plain_mutex.h"
#include "shim/thread/cpu_clock.h"

/* glibc runs these handlers at cancellation and at longjmp. */
void cleanup_push(struct _pthread_cleanup_buffer *, void (*)(void *),
                  void *) __asm__("_pthread_cleanup_push");
void cleanup_pop(struct _pthread_cleanup_buffer *, int) __asm__("_pthread_cleanup_pop");

enum { CANCEL_WAS_ASKED = 1 };

typedef enum Stage { STAGE_NEW, STAGE_QUEUED, STAGE_UNLOCKED, STAGE_TIMED_OUT } Stage;

/* It stays queued while a signal handler runs, so a signal causes no spurious wake-up. */
typedef struct Waiter {
    FutexWait wait;
    pthread_cond_t *condition;
    pthread_mutex_t *mutex;
    Deadline deadline;
    Stage stage;
} Waiter;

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
    return LIKELY(thread_if_active() && !has_mark(condition, shared_mark));
}

static void unlock_plain(pthread_mutex_t *mutex)
{
    mutex->__data.__owner = 0;
    if (!monopoly_swap(mutex_word(mutex), 1, 0) && atomic_exchange(mutex_word(mutex), 0) > 1)
        futex_wake_private((uintptr_t)mutex_word(mutex), 1);
}

/* The second argument asks only to join the queue. A restarted call goes on where it was. */
long sys_condition_wait(Call *call)
{
    Waiter *waiter = (Waiter *)call->arg[0];
    if (waiter->stage == STAGE_NEW) {
        Bucket *bucket = bucket_lock((FutexKey)waiter->condition);
        waiter->wait.thread = call->thread;
        waiter->wait.bitset = FUTEX_BITSET_MATCH_ANY;
        bucket_add(bucket, (FutexKey)waiter->condition, &waiter->wait);
        lock_drop(&bucket->lock);
        pace_note_waiter();
        waiter->stage = call->arg[1] ? STAGE_QUEUED : STAGE_UNLOCKED;
        if (call->arg[1])
            return 0;
        unlock_plain(waiter->mutex);
    }
    while (atomic_load(&waiter->wait.key)) {
        /* An exchange, so that glibc's relaxed load sees every request that this forgets. */
        if (UNLIKELY(call->thread->is_cancel_asked) &&
            atomic_exchange(&call->thread->is_cancel_asked, false))
            return CANCEL_WAS_ASKED;
        long error = thread_wait(call->thread, waiter->deadline);
        if (error == -EINTR)
            return RESTART_ALWAYS;
        if (error && futex_withdraw(&waiter->wait))
            waiter->stage = STAGE_TIMED_OUT;
    }
    return 0;
}

long sys_condition_wake(Call *call)
{
    futex_wake_private(call->arg[0], (int)call->arg[1]);
    return 0;
}

/* A waiter that leaves without returning must not use up a signal. */
long sys_condition_leave(Call *call)
{
    Waiter *waiter = (Waiter *)call->arg[0];
    if (waiter->stage != STAGE_TIMED_OUT && !futex_withdraw(&waiter->wait))
        futex_wake_private((uintptr_t)waiter->condition, 1);
    return 0;
}

long sys_note_cancel(Call *call)
{
    Thread *thread = thread_lock_by_id(cpu_clock_owner(call->thread, (clockid_t)call->arg[0]));
    if (thread) {
        thread->is_cancel_asked = true;
        g_wake(&thread->g);
        lock_drop(&thread->lock);
    }
    return 0;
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
    while (!error && syscall(CALL_CONDITION_WAIT, &waiter, false) == CANCEL_WAS_ASKED)
        pthread_testcancel();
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

static int on_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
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

static int on_signal(pthread_cond_t *condition)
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

static Mark find_mark(int sharing, clockid_t clock)
{
    pthread_condattr_t attributes;
    pthread_cond_t sample;
    pthread_condattr_init(&attributes);
    pthread_condattr_setpshared(&attributes, sharing);
    pthread_condattr_setclock(&attributes, clock);
    pthread_cond_init(&sample, &attributes);
    size_t byte = 0;
    while (byte < sizeof sample - 1 && !sample.__size[byte])
        byte++;
    return (Mark){byte, sample.__size[byte]};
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
    return shared_mark.bits && monotonic_mark.bits ? CONDITION_DETOUR_COUNT : 0;
}
