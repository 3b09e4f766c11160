/*
 * Two threads that only wake each other keep one kernel thread busy, which then locks without
 * atomic instructions. Whatever else wakes must still be excluded by the same mutex, and counted by
 * the same semaphore.
 */
#include "support/common.h"
#include "support/filter.h"

#include <linux/seccomp.h>

enum { VISITS = 150, LOCKS_PER_VISIT = 2000, TURNS_BETWEEN_VISITS = 5000 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static volatile long holders, turn;
static atomic_bool done;

static void lock(void)
{
    CHECK_EQ(pthread_mutex_lock(&mutex), 0);
    CHECK_EQ(++holders, 1);
}

static void unlock(void)
{
    CHECK_EQ(--holders, 0);
    CHECK_EQ(pthread_mutex_unlock(&mutex), 0);
}

static void take_turns(long me)
{
    for (bool is_last = false; !is_last; unlock()) {
        for (lock(); turn % 2 != me && !done; holders++) {
            CHECK_EQ(--holders, 0);
            pthread_cond_wait(&changed, &mutex);
        }
        turn++;
        is_last = done;
        pthread_cond_signal(&changed);
    }
}

static void visit(void)
{
    for (int i = 0; i < LOCKS_PER_VISIT; i++) {
        lock();
        unlock();
    }
}

static void await_busy_spell(void)
{
    long goal = turn + TURNS_BETWEEN_VISITS;
    do
        nap(2 * MS);
    while (turn < goal);
}

static void beside_the_pair(Body *visitor)
{
    Crowd pair = crowd_start(2, take_turns);
    thread_run(visitor, 0);
    done = true;
    crowd_join(pair);
    CHECK_EQ(pthread_mutex_destroy(&mutex), 0); /* It refuses a mutex that seems to have users. */
}

static void visit_often(long visits)
{
    for (long i = 0; i < visits; i++) {
        await_busy_spell();
        visit();
    }
}

static void visit_from_own_kernel_thread(long unused UNUSED)
{
    CHECK_EQ(pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0}), 0);
    visit_often(VISITS);
}

CASE(mutex_excludes_a_bound_thread)
{
    beside_the_pair(visit_from_own_kernel_thread);
}

static void visit_after_real_calls(long unused UNUSED)
{
    sem_t *never_posted = shared_memory(sizeof *never_posted);
    MUST(sem_init(never_posted, true, 0));
    for (int i = 0; i < VISITS; i++) {
        struct timespec deadline = deadline_in(CLOCK_REALTIME, 3 * MS);
        CHECK_ERRNO(sem_timedwait(never_posted, &deadline), ETIMEDOUT);
        visit();
    }
}

CASE(mutex_excludes_a_thread_back_from_the_kernel)
{
    beside_the_pair(visit_after_real_calls);
}

static void visit_under_filter(long flags)
{
    await_busy_spell();
    filter_install((Rule){.number = SYS_membarrier, .verdict = SECCOMP_RET_KILL_PROCESS}, flags);
    visit_often(VISITS / 10);
}

CASE(filtered_thread_makes_no_barrier)
{
    beside_the_pair(visit_under_filter);
}

SCENARIO(inside_a_filter)
{
    beside_the_pair(visit_under_filter);
}

CASE(inherited_filter_sees_no_barrier)
{
    filter_install((Rule){.number = SYS_membarrier, .verdict = SECCOMP_RET_KILL_PROCESS}, 0);
    scenario_exec("inside_a_filter");
}

static sem_t turns[2], *tokens;

static void pass_semaphores(long me)
{
    while (!done) {
        MUST(sem_wait(&turns[me]));
        MUST(sem_post(tokens));
        MUST(sem_wait(tokens));
        MUST(sem_post(&turns[!me]));
    }
    MUST(sem_post(&turns[!me]));
}

static void post_tokens(long unused UNUSED)
{
    for (int i = 0; i < VISITS; i++) {
        nap(2 * MS);
        for (int j = 0; j < LOCKS_PER_VISIT; j++)
            MUST(sem_post(tokens));
    }
}

static void post_from_own_kernel_thread(long unused)
{
    CHECK_EQ(pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0}), 0);
    post_tokens(unused);
}

static void check_no_token_is_lost(bool is_shared)
{
    int value;
    tokens = shared_memory(sizeof *tokens);
    MUST(sem_init(tokens, is_shared, 0));
    MUST(sem_init(&turns[0], false, 1));
    MUST(sem_init(&turns[1], false, 0));
    pid_t child = is_shared ? child_start(post_tokens, 0) : 0;
    Crowd pair = crowd_start(2, pass_semaphores);
    if (child)
        child_join(child);
    else
        thread_run(post_from_own_kernel_thread, 0);
    done = true;
    crowd_join(pair);
    MUST(sem_getvalue(tokens, &value));
    CHECK_EQ(value, VISITS * LOCKS_PER_VISIT);
}

CASE(semaphore_counts_posts_of_a_bound_thread)
{
    check_no_token_is_lost(false);
}

CASE(semaphore_counts_posts_of_another_process)
{
    check_no_token_is_lost(true);
}

static void take_turns_then_cancel(long me)
{
    sem_t full;
    MUST(sem_init(&full, false, SEM_VALUE_MAX));
    for (long i = 0; i < 20 * TURNS_BETWEEN_VISITS; i++) {
        MUST(sem_wait(&turns[me]));
        CHECK_ERRNO(sem_post(&full), EOVERFLOW);
        MUST(sem_post(&turns[!me]));
    }
    CHECK_EQ(pthread_cancel(pthread_self()), 0);
    sem_wait(&full);
    FAIL("sem_wait is a cancellation point even if it need not wait");
}

CASE(semaphore_overflows_and_is_a_cancellation_point)
{
    MUST(sem_init(&turns[0], false, 1));
    MUST(sem_init(&turns[1], false, 0));
    pthread_t other = thread_start(take_turns_then_cancel, 1);
    CHECK(thread_join(thread_start(take_turns_then_cancel, 0)) == PTHREAD_CANCELED);
    CHECK(thread_join(other) == PTHREAD_CANCELED);
}
