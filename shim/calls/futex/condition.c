/* glibc spends a dozen atomic operations on a wait and its signal. Here a waiter joins the futex
 * table before it unlocks the mutex, so a signaller who has held the mutex since will find it
 * there. The pthread_cond_t itself is only read, so glibc still creates and destroys it, and a
 * forked child finds it with no waiters.
 *
 * A signal handler may never return to the wait that it interrupts, and need not tell glibc. So
 * while any of the program's code runs, the waiter's place in the table is not on its stack. During
 * a handler that place has no Thread either: a signal releases it and goes on to the next waiter.
 */
#include "shim/calls/futex/condition.h"

#include <linux/futex.h>

#include "shim/base/pool.h"
#include "shim/base/user_memory.h"
#include "shim/calls/futex/futex.h"
#include "shim/calls/futex/outsiders.h"
#include "shim/calls/futex/plain_mutex.h"
#include "shim/core/call/wait.h"
#include "shim/core/signal/state.h"
#include "shim/core/thread/binding.h"

enum { SHARDS = 16 };

typedef struct Place {
    FutexWait wait;
    Pool *pool;
} Place;

static PER_RUN struct {
    OWN_LINE Pool pool;
} shards[SHARDS];

/* NULL if memory is short. */
static FutexWait *new_place(void)
{
    Pool *pool = &shards[sched_shard() % SHARDS].pool;
    Place *place = pool_take(pool, sizeof *place);
    if (place)
        place->pool = pool;
    return (FutexWait *)place;
}

/* Once it is off the queue. */
static void free_place(Waiter *waiter)
{
    Place *place = (Place *)waiter->place;
    if (LIKELY(waiter->place == &waiter->on_stack))
        return;
    POKE(waiter->on_stack.key, 0);
    waiter->on_stack.thread = place->wait.thread;
    waiter->place = &waiter->on_stack;
    pool_give(place->pool, place);
}

/* Takes the place off the stack, and gives it to `thread`. For want of memory the wait ends. */
static COLD void set_aside(Waiter *waiter, Thread *thread)
{
    FutexWait *from = waiter->place, *to = from == &waiter->on_stack ? new_place() : from;
    if (!to) {
        futex_withdraw(from);
        return;
    }
    Bucket *bucket = bucket_lock((FutexKey)waiter->condition);
    if (to != from)
        bucket_replace(bucket, from, to);
    if (PEEK(to->key))
        to->thread = thread;
    lock_drop(&bucket->lock);
    waiter->place = to;
}

static inline void join(Waiter *waiter, FutexWait *place, Thread *thread)
{
    Bucket *bucket = bucket_lock((FutexKey)waiter->condition);
    place->bitset = FUTEX_BITSET_MATCH_ANY;
    bucket_add(bucket, (FutexKey)waiter->condition, place, thread);
    lock_drop(&bucket->lock);
    waiter->place = place;
    if (outsiders_use_conditions())
        futex_withdraw(place);
}

static long only_join(Waiter *waiter, Thread *thread)
{
    FutexWait *place = new_place();
    join(waiter, place ? place : &waiter->on_stack, thread);
    if (!place)
        set_aside(waiter, thread);
    waiter->stage = STAGE_QUEUED;
    return 0;
}

/* A collector may have write-protected the mutex, and the fault must then be the program's. This
 * store proves only that its own page is writable. */
static bool try_to_disown(pthread_mutex_t *mutex)
{
    const int nobody = 0;
    return ((uintptr_t)&mutex->__data.__owner ^ (uintptr_t)mutex_word(mutex)) < ARCH_PAGE &&
           !COPY_OUT(&mutex->__data.__owner, nobody);
}

/* Without the monopoly, another thread may have protected it since. */
static bool try_to_unlock(pthread_mutex_t *mutex)
{
    if (monopoly_swap(mutex_word(mutex), 1, 0))
        return true;
    uint32_t expected, found = PEEK(*mutex_word(mutex));
    do {
        expected = found;
        if (UNLIKELY(arch_cas32((uint32_t *)mutex_word(mutex), &found, 0)))
            return false;
    } while (found != expected);
    if (found > 1)
        futex_wake_private((uintptr_t)mutex_word(mutex), 1);
    return true;
}

/* The second argument asks only to join the queue. A restarted call goes on where it was. */
static inline long wait(Call *call)
{
    Waiter *waiter = (Waiter *)call->arg[0];
    if (UNLIKELY(call->arg[1]))
        return only_join(waiter, call->thread);
    if (LIKELY(waiter->stage == STAGE_NEW)) {
        if (UNLIKELY(!try_to_disown(waiter->mutex)))
            return CALLER_MUST_UNLOCK;
        join(waiter, &waiter->on_stack, call->thread);
        if (UNLIKELY(!try_to_unlock(waiter->mutex))) {
            set_aside(waiter, call->thread);
            waiter->stage = STAGE_QUEUED;
            return CALLER_MUST_UNLOCK;
        }
        waiter->stage = STAGE_UNLOCKED;
    } else if (waiter->place->thread != call->thread) {
        set_aside(waiter, call->thread);
    }
    for (;;) {
        /* Read first: a request to cancel that came before the wake-up goes before it. */
        bool is_queued = atomic_load(&waiter->place->key);
        /* An exchange, so that glibc's relaxed load sees every request that this forgets. */
        if (UNLIKELY(futex_of(call->thread)->is_cancel_asked) &&
            atomic_exchange(&futex_of(call->thread)->is_cancel_asked, false)) {
            set_aside(waiter, call->thread);
            return CANCEL_WAS_ASKED;
        }
        if (!is_queued)
            break;
        long error = thread_wait(call->thread, waiter->deadline);
        if (UNLIKELY(error == -EINTR)) {
            set_aside(waiter, NULL);
            return RESTART_ALWAYS;
        }
        if (error && futex_withdraw(waiter->place))
            waiter->stage = STAGE_TIMED_OUT;
    }
    free_place(waiter);
    return 0;
}

static inline long wake(Call *call)
{
    futex_wake_private(call->arg[0], (int)call->arg[1]);
    return 0;
}

/* A waiter that leaves without returning must not use up a signal. */
static inline long leave(Call *call)
{
    Waiter *waiter = (Waiter *)call->arg[0];
    if (waiter->stage != STAGE_TIMED_OUT && !futex_withdraw(waiter->place) && waiter->place->thread)
        futex_wake_private((uintptr_t)waiter->condition, 1);
    free_place(waiter);
    return 0;
}

static inline long serve(Handler *handler, Call *call)
{
    bool is_away = bind_step_away(call->thread);
    long result = handler(call);
    bind_step_back(is_away);
    return result;
}

FLATTEN long sys_condition_wait(Call *call)
{
    return serve(wait, call);
}

FLATTEN long sys_condition_wake(Call *call)
{
    return serve(wake, call);
}

long sys_condition_leave(Call *call)
{
    return serve(leave, call);
}

long sys_note_cancel(Call *call)
{
    Thread *thread = thread_lock_by_id(thread_of_clock(call->thread, (clockid_t)call->arg[0]));
    if (thread) {
        futex_of(thread)->is_cancel_asked = true;
        g_wake(thread_g(thread));
        lock_drop(&thread->lock);
    }
    return 0;
}
