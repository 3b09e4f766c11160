/* What each thread keeps to itself, and the locks that assume a kernel's scheduler. */
#include "support/common.h"

#include <sys/prctl.h>

static __thread long own_value = -1;
static pthread_key_t key;
static atomic_int destroyed;

static void destroy(void *value)
{
    reschedule();
    CHECK(value == &own_value);
    destroyed++;
}

static void keep_own_state(long index)
{
    pthread_t self = pthread_self();
    CHECK_EQ(own_value, -1);
    own_value = index;
    errno = (int)index;
    pthread_setspecific(key, &own_value);
    for (int round = 0; round < 10; round++) {
        reschedule();
        CHECK(own_value == index && errno == index && pthread_equal(self, pthread_self()));
    }
}

CASE(errno_and_thread_locals_follow_their_thread)
{
    CHECK_EQ(pthread_key_create(&key, destroy), 0);
    crowd_run(MANY, keep_own_state);
    crowd_run(MANY, keep_own_state);
    CHECK_EQ(destroyed, 2 * MANY);
}

static pthread_spinlock_t spin_lock;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static long counter;

static void count_slowly(void)
{
    long seen = counter;
    reschedule();
    counter = seen + 1;
}

static void count_under_a_spin_lock(long index UNUSED)
{
    for (int i = 0; i < 3; i++) {
        pthread_spin_lock(&spin_lock);
        count_slowly();
        pthread_spin_unlock(&spin_lock);
    }
}

CASE(owner_of_a_spin_lock_may_sleep)
{
    pthread_spin_init(&spin_lock, PTHREAD_PROCESS_PRIVATE);
    crowd_run(SEVERAL, count_under_a_spin_lock);
    CHECK_EQ(counter, 3 * SEVERAL);
}

static void write_then_read(long index UNUSED)
{
    CHECK_EQ(pthread_rwlock_wrlock(&rwlock), 0);
    count_slowly();
    CHECK_EQ(pthread_rwlock_rdlock(&rwlock), EDEADLK);
    pthread_rwlock_unlock(&rwlock);
    CHECK_EQ(pthread_rwlock_rdlock(&rwlock), 0);
    long seen = counter;
    reschedule();
    CHECK_EQ(counter, seen);
    pthread_rwlock_unlock(&rwlock);
}

CASE(rwlock_excludes_and_knows_its_writer)
{
    crowd_run(MANY, write_then_read);
    CHECK_EQ(counter, MANY);
}

static pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static void lock_twice(long index UNUSED)
{
    CHECK_EQ(pthread_mutex_unlock(&recursive), EPERM);
    CHECK_EQ(pthread_mutex_lock(&recursive), 0);
    count_slowly();
    CHECK_EQ(pthread_mutex_trylock(&recursive), 0);
    CHECK_EQ(pthread_mutex_unlock(&recursive), 0);
    CHECK_EQ(pthread_mutex_unlock(&recursive), 0);
}

CASE(recursive_mutex_knows_its_owner)
{
    crowd_run(MANY, lock_twice);
    CHECK_EQ(counter, MANY);
}

static void ban_the_counter(void)
{
    require(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0, "PR_SET_TSC");
}

static void sleep_briefly(long index UNUSED)
{
    MUST(poll(NULL, 0, 2));
}

static void ban_the_counter_and_sleep(long index)
{
    ban_the_counter();
    sleep_briefly(index);
    crowd_run(SEVERAL, sleep_briefly);
}

CASE(thread_may_ban_the_cycle_counter)
{
    thread_run(ban_the_counter_and_sleep, 0);
}

CASE(cycle_counter_may_be_banned_before_the_first_thread)
{
    ban_the_counter_and_sleep(0);
}
