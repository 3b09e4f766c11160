/* Futexes whose word holds the id of their owner. */
#include "support/common.h"

#include <linux/futex.h>

static atomic_uint lock, condition;
static long counter;

static long futex(atomic_uint *word, int operation, long value, long more, atomic_uint *other)
{
    return syscall(SYS_futex, word, operation | FUTEX_PRIVATE_FLAG, value, more, other, 0);
}

static long on_lock(int operation)
{
    return futex(&lock, operation, 0, 0, NULL);
}

static void count_and_unlock(void)
{
    long seen = counter;
    reschedule();
    CHECK_EQ(lock & FUTEX_TID_MASK, gettid());
    counter = seen + 1;
    CHECK_EQ(on_lock(FUTEX_UNLOCK_PI), 0);
}

static void count_under_the_lock(long index UNUSED)
{
    CHECK_EQ(on_lock(FUTEX_LOCK_PI), 0);
    count_and_unlock();
}

CASE(unlock_hands_the_word_to_a_waiter)
{
    lock = gettid();
    Crowd crowd = crowd_start(MANY, count_under_the_lock);
    AWAIT(lock & FUTEX_WAITERS);
    settle();
    check_few_kernel_threads();
    CHECK_EQ(on_lock(FUTEX_UNLOCK_PI), 0);
    crowd_join(crowd);
    CHECK(counter == MANY && lock == 0);
}

static void time_out(int operation, clockid_t clock)
{
    struct timespec deadline = deadline_in(clock, 3 * MS);
    CHECK_ERRNO(futex(&lock, operation, 0, (long)&deadline, NULL), ETIMEDOUT);
    check_reached(clock, deadline);
}

static void fail_as_an_outsider(long index UNUSED)
{
    CHECK_ERRNO(on_lock(FUTEX_TRYLOCK_PI), EAGAIN);
    CHECK_ERRNO(on_lock(FUTEX_UNLOCK_PI), EPERM);
    time_out(FUTEX_LOCK_PI, CLOCK_REALTIME);
    time_out(FUTEX_LOCK_PI2, CLOCK_MONOTONIC);
    time_out(FUTEX_LOCK_PI2 | FUTEX_CLOCK_REALTIME, CLOCK_REALTIME);
}

CASE(held_lock_refuses_its_owner_and_others)
{
    make_first_thread();
    CHECK_EQ(on_lock(FUTEX_TRYLOCK_PI), 0);
    CHECK_ERRNO(on_lock(FUTEX_LOCK_PI), EDEADLK);
    thread_run(fail_as_an_outsider, 0);
    CHECK_EQ(on_lock(FUTEX_UNLOCK_PI), 0);
    CHECK_EQ(lock, 0);
}

static void lock_and_exit(long await_waiter)
{
    CHECK_EQ(on_lock(FUTEX_LOCK_PI), 0);
    AWAIT(!await_waiter || lock & FUTEX_WAITERS);
    settle();
}

CASE(lock_of_a_dead_thread_is_refused)
{
    thread_run(lock_and_exit, false);
    CHECK_ERRNO(on_lock(FUTEX_LOCK_PI), ESRCH);
}

CASE(waiter_inherits_the_lock_of_a_dying_thread)
{
    pthread_t owner = thread_start(lock_and_exit, true);
    AWAIT(lock);
    CHECK_EQ(on_lock(FUTEX_LOCK_PI), 0);
    CHECK_EQ(lock & ~FUTEX_WAITERS, gettid() | FUTEX_OWNER_DIED);
    thread_join(owner);
}

static void wait_to_be_requeued(long index UNUSED)
{
    CHECK_EQ(futex(&condition, FUTEX_WAIT_REQUEUE_PI, 0, 0, &lock), 0);
    count_and_unlock();
}

static void requeue_waiters(long count)
{
    AWAIT((count -= MUST(futex(&condition, FUTEX_CMP_REQUEUE_PI, 1, INT_MAX, &lock))) == 0);
}

CASE(requeued_waiters_return_with_the_lock)
{
    Crowd crowd = crowd_start(SEVERAL, wait_to_be_requeued);
    requeue_waiters(SEVERAL);
    crowd_join(crowd);

    CHECK_EQ(on_lock(FUTEX_LOCK_PI), 0);
    crowd = crowd_start(SEVERAL, wait_to_be_requeued);
    requeue_waiters(SEVERAL);
    CHECK_EQ(counter, SEVERAL);
    CHECK_EQ(on_lock(FUTEX_UNLOCK_PI), 0);
    crowd_join(crowd);
    CHECK_EQ(counter, 2 * SEVERAL);
}

CASE(bad_requeues_are_refused)
{
    make_first_thread();
    CHECK_ERRNO(futex(&condition, FUTEX_WAIT_REQUEUE_PI, 0, 0, &condition), EINVAL);
    CHECK_ERRNO(futex(&condition, FUTEX_WAIT_REQUEUE_PI, 1, 0, &lock), EAGAIN);
    CHECK_ERRNO(futex(&condition, FUTEX_CMP_REQUEUE_PI, 2, 1, &lock), EINVAL);
}
