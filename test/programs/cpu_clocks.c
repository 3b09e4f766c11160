/* Processor time is charged to the thread that used it. */
#include "support/common.h"

#include <sys/resource.h>

#define WORK (60 * MS)
static pthread_barrier_t barrier;

static long own_clock(void)
{
    return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

static long own_usage(void)
{
    struct rusage usage;
    MUST(getrusage(RUSAGE_THREAD, &usage));
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * SECOND +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
}

static void work_and_wait(long index UNUSED)
{
    burn(WORK);
    CHECK_GE(own_usage(), WORK / 2);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
}

static void check_little_used(long index UNUSED)
{
    CHECK_LT(own_clock(), WORK / 2);
    CHECK_LT(own_usage(), WORK / 2);
}

CASE(idle_and_new_threads_are_not_charged)
{
    clockid_t clock;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t worker = thread_start(work_and_wait, 0);
    long before = own_clock(), usage_before = own_usage();
    pthread_barrier_wait(&barrier);
    CHECK_LT(own_clock() - before, WORK / 2);
    CHECK_LT(own_usage() - usage_before, WORK / 2);
    CHECK_EQ(pthread_getcpuclockid(worker, &clock), 0);
    CHECK_GE(clock_read(clock), WORK);
    MUST(clock_getres(clock, &(struct timespec){0}));
    pthread_barrier_wait(&barrier);
    thread_join(worker);
    thread_run(check_little_used, 0);
}

static atomic_long total;

static void watch_own_clock(long index UNUSED)
{
    long previous = own_clock();
    for (int round = 0; round < 20; round++) {
        burn(MS / 2);
        reschedule();
        long now = own_clock();
        CHECK_GE(now, previous + MS / 2);
        previous = now;
    }
    total += previous;
}

CASE(clocks_never_go_back_nor_outrun_the_process)
{
    crowd_run(SEVERAL, watch_own_clock);
    CHECK_LT(total, 2 * clock_read(CLOCK_PROCESS_CPUTIME_ID)); /* which may lag by a tick */
}

static atomic_bool done;

static void spin(long index UNUSED)
{
    while (!done)
        continue;
}

CASE(clock_of_a_running_thread_advances)
{
    clockid_t clock;
    pthread_t spinner = thread_start(spin, 0);
    CHECK_EQ(pthread_getcpuclockid(spinner, &clock), 0);
    AWAIT(clock_read(clock) >= WORK);
    CHECK_GE(clock_read(CLOCK_PROCESS_CPUTIME_ID), WORK / 2);
    done = true;
    thread_join(spinner);
}
