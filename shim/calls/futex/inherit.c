/* The lock's word holds an id that the kernel does not know. So a waiter stays in weft's table, but
 * sleeps on a surrogate: a lock of its own, in which it has put the id of the owner's home. With
 * both Threads bound, the kernel then passes priorities along any chain, and needs no privilege.
 *
 * A surrogate is set only under the bucket's lock while the owner holds the real lock, so the owner
 * finds it when it unlocks. It releases them all, and those who still wait lend to the next. */
#include "shim/calls/futex/inherit.h"

#include <linux/futex.h>

#include "shim/calls/futex/kept_home.h"
#include "shim/core/call/real.h"
#include "shim/core/call/wait.h"
#include "shim/core/signal/state.h"
#include "shim/core/thread/binding.h"

/* One that is in a real call does not move until that ends. */
#define MOVING_LIMIT (50 * MILLISECOND)
#define MOVING_STEP (100 * MICROSECOND)

/* Returns the id of its home, or 0 if it cannot be bound. */
static int bind_for_good(int tid)
{
    Thread *thread = thread_lock_by_id(tid);
    if (!thread)
        return 0;
    unsigned before = thread_bound(thread);
    bool is_bound = (before || kept_home_take(thread)) && bind_locked(thread, BOUND_INHERITING);
    if (is_bound && !(before & BOUND_INHERITING))
        g_wake(thread_g(thread)); /* If it waits for a lock too, it must now lend in turn. */
    int home = is_bound ? m_tid(home_of(thread_g(thread))) : 0;
    lock_drop(&thread->lock);
    return home;
}

long sys_prepare_to_inherit(Call *call)
{
    bind_for_good(call->thread->id);
    home_settle();
    return 0;
}

static bool is_moving(Thread *thread)
{
    M *home = thread_bound(thread) & BOUND_INHERITING ? home_of(thread_g(thread)) : NULL;
    return home && m_running(home) != thread_g(thread);
}

/* It waits for them, since the caller may go on to starve the workers that they must leave. */
void inherit_note_priorities(void)
{
    static PER_RUN _Atomic bool is_done;
    if (!bind_has_priorities() || atomic_exchange(&is_done, true))
        return;
    FOR_EACH_THREAD (thread)
        if (futex_of(thread)->uses_pi_mutexes)
            bind_for_good(thread->id);
    home_settle();
    Nanos deadline = clock_now() + MOVING_LIMIT;
    FOR_EACH_THREAD (thread)
        while (is_moving(thread) && clock_now() < deadline)
            g_park(clock_now() + MOVING_STEP);
}

static int owner_of(FutexKey key)
{
    uint32_t value;
    return arch_load32(key_word(key), &value) ? 0 : (int)(value & FUTEX_TID_MASK);
}

static long sleep_on_surrogate(Thread *thread, Deadline deadline)
{
    struct timespec until = to_timespec(deadline.at);
    bool is_timed = deadline.at != FOREVER;
    int operation = is_timed && deadline.clock == CLOCK_MONOTONIC ? FUTEX_LOCK_PI2 : FUTEX_LOCK_PI;
    const long args[6] = {(long)&futex_of(thread)->surrogate, operation | FUTEX_PRIVATE_FLAG, 0,
                          is_timed ? (long)&until : 0};
    long result = real_call_with(thread, SYS_futex, args, CALL_BLOCKS);
    futex_of(thread)->surrogate = 0;
    return is_restart(result) ? -EINTR : result;
}

/* Returns 0 to look again, -EINTR, -ETIMEDOUT, or minus another error if it cannot lend. */
static long lend(Thread *thread, FutexKey key, Deadline deadline)
{
    int owner = owner_of(key), home = owner ? bind_for_good(owner) : 0;
    if (!home || !bind_for_good(thread->id))
        return -EAGAIN;
    home_come_back();
    Bucket *bucket = bucket_lock(key);
    bool is_current = PEEK(futex_of(thread)->wait.key) && owner_of(key) == owner;
    if (is_current)
        futex_of(thread)->surrogate = home;
    lock_drop(&bucket->lock);
    return is_current ? sleep_on_surrogate(thread, deadline) : 0;
}

long inherit_await(Thread *thread, Deadline deadline)
{
    FutexWait *wait = &futex_of(thread)->wait;
    for (FutexKey key; (key = atomic_load(&wait->key));) {
        bool may_matter =
            bind_has_priorities() || thread_bound(thread) & (BOUND_SCHEDULING | BOUND_INHERITING);
        long error = may_matter ? lend(thread, key, deadline) : -EAGAIN;
        if (error && error != -EINTR && error != -ETIMEDOUT)
            error = thread_wait(thread, deadline);
        if (error)
            return futex_withdraw(wait) ? error : 0;
    }
    return 0;
}

/* Only its home can release a surrogate. A lender binds it before it takes the bucket's lock. */
Bucket *inherit_lock_bucket(FutexKey key)
{
    Thread *owner = thread_of(m_running(m_current()));
    for (;;) {
        Bucket *bucket = bucket_lock(key);
        if (!owner || !(thread_bound(owner) & BOUND_INHERITING) ||
            home_of(thread_g(owner)) == m_current())
            return bucket;
        lock_drop(&bucket->lock);
        home_come_back();
    }
}

/* All are found at once: the next owner may take any of them off the queue. */
Thread *inherit_repay_most(Bucket *bucket, FutexKey key)
{
    Thread *owner = thread_of(m_running(m_current())), *foremost = NULL;
    bool may_owe = owner && thread_bound(owner) & BOUND_INHERITING;
    FutexWait *first = may_owe ? bucket_first(bucket, key) : NULL;
    for (FutexWait *wait = first; wait; wait = wait->next == first ? NULL : wait->next) {
        if ((int)(futex_of(wait->thread)->surrogate & FUTEX_TID_MASK) != m_tid(m_current()))
            continue;
        if (foremost)
            inherit_repay(wait->thread);
        else
            foremost = wait->thread;
    }
    return foremost;
}

/* A lender that has moved on meanwhile is refused by the kernel, or wakes for nothing. */
void inherit_repay(Thread *lender)
{
    while (lender && SYS(futex, &futex_of(lender)->surrogate, FUTEX_UNLOCK_PI_PRIVATE) == -EAGAIN) {
    }
}
