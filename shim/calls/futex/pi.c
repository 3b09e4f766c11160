/* The word holds the owner's id. While it has FUTEX_WAITERS, only holders of its bucket change it.
 */
#include "shim/calls/futex/pi.h"

#include <linux/futex.h>

#include "shim/calls/futex/inherit.h"
#include "shim/core/signal/state.h"

/* Marks the owner as one whose end must be announced. Returns false if it has ended already. */
static bool watch_owner(int tid)
{
    Thread *owner = thread_lock_by_id(tid);
    if (!owner)
        return tid != process_id && SYS(sched_getscheduler, tid) != -ESRCH; /* Another process. */
    atomic_store(&futex_of(owner)->has_pi_waiters, true);
    lock_drop(&owner->lock);
    return true;
}

/* Returns 0 if `tid` now owns the lock, -EAGAIN if it must queue, or minus another error. */
static long acquire(Bucket *bucket, FutexKey key, uint32_t tid)
{
    uint32_t value, seen, owner;
    if (arch_load32(key_word(key), &value))
        return -EFAULT;
    do {
        seen = value;
        owner = value & FUTEX_TID_MASK;
        if (owner == tid)
            return -EDEADLK;
        uint32_t taken = (value & FUTEX_OWNER_DIED) | tid;
        if (bucket_first(bucket, key))
            taken |= FUTEX_WAITERS;
        if (arch_cas32(key_word(key), &value, owner ? value | FUTEX_WAITERS : taken))
            return -EFAULT;
    } while (value != seen);
    return !owner ? 0 : watch_owner((int)owner) ? -EAGAIN : -ESRCH;
}

long futex_pi_lock(Thread *thread, FutexKey key, Deadline deadline, bool only_try)
{
    Bucket *bucket = bucket_lock(key |= KEY_PI);
    long result = acquire(bucket, key, PEEK(thread->tid));
    bool must_wait = result == -EAGAIN && !only_try;
    if (must_wait)
        bucket_add(bucket, key, &futex_of(thread)->wait, thread);
    lock_drop(&bucket->lock);
    if (must_wait)
        result = inherit_await(thread, deadline);
    return result == -EINTR ? RESTART_ALWAYS : result;
}

static long hand_over(FutexKey key, uint32_t tid, uint32_t flags)
{
    GList woken = {0};
    Thread *lender = NULL;
    uint32_t value = 0, seen;
    Bucket *bucket = inherit_lock_bucket(key |= KEY_PI);
    FutexWait *wait = bucket_first(bucket, key);
    Thread *next_owner = wait ? wait->thread : NULL;
    long error = arch_load32(key_word(key), &value);
    do {
        seen = value;
        /* glibc's trylock can list a lock as one that does not inherit, and then the robust list
         * has only taken its owner away. */
        bool is_orphan = flags && next_owner && (value & ~FUTEX_WAITERS) == FUTEX_OWNER_DIED;
        if (!error && (value & FUTEX_TID_MASK) != tid && !is_orphan)
            error = -EPERM;
        if (!error)
            error = arch_cas32(key_word(key), &value,
                               flags | (next_owner ? FUTEX_WAITERS | PEEK(next_owner->tid) : 0));
    } while (!error && value != seen);
    if (!error && next_owner) {
        lender = inherit_repay_most(bucket, key);
        atomic_store(&futex_of(next_owner)->has_pi_waiters, true);
        bucket_release(bucket, wait, &woken);
    }
    lock_drop(&bucket->lock);
    g_ready_all(&woken);
    inherit_repay(lender);
    return error;
}

long futex_pi_unlock(Thread *thread, FutexKey key)
{
    return hand_over(key, PEEK(thread->tid), 0);
}

void futex_pi_abandon(FutexKey key, int tid)
{
    hand_over(key, tid, FUTEX_OWNER_DIED);
}

void futex_pi_abandon_all(int tid)
{
    FOR_EACH_THREAD (thread) {
        FutexKey key = atomic_load(&futex_of(thread)->wait.key);
        if (key & KEY_PI)
            futex_pi_abandon(key, tid);
    }
}

long futex_pi_requeue(FutexKey from, uint32_t expected, FutexKey to, int most)
{
    GList woken = {0};
    Bucket *source, *target;
    uint32_t value;
    bucket_lock_two(from, to |= KEY_PI, &source, &target);
    long result = arch_load32(key_word(from), &value) ? -EFAULT : value == expected ? 0 : -EAGAIN;
    for (FutexWait *wait; result >= 0 && result <= most && (wait = bucket_first(source, from));) {
        long acquired = wait->thread ? acquire(target, to, PEEK(wait->thread->tid)) : -EINVAL;
        if (!acquired)
            bucket_release(source, wait, &woken);
        else if (acquired == -EAGAIN)
            bucket_move(source, wait, target, to);
        result = acquired && acquired != -EAGAIN ? acquired : result + 1;
    }
    bucket_unlock_two(source, target);
    g_ready_all(&woken);
    return result;
}

bool futex_pi_is_owner(Thread *thread, FutexKey key)
{
    uint32_t value;
    return !arch_load32(key_word(key), &value) &&
           (int)(value & FUTEX_TID_MASK) == PEEK(thread->tid);
}
