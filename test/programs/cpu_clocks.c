/* Processor time is charged to the thread that used it. */
#include "support/common.h"

#include <sys/resource.h>
#include <sys/time.h>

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

enum { TOUCHED_PAGES = 300 };

static struct rusage usage_now(void)
{
    struct rusage usage;
    MUST(getrusage(RUSAGE_THREAD, &usage));
    return usage;
}

static void fault_if_odd(long index)
{
    struct rusage before = usage_now();
    char *pages = shared_memory(TOUCHED_PAGES * PAGE);
    for (long i = 0; i < TOUCHED_PAGES; i++) {
        if (index % 2)
            pages[i * PAGE] = 1;
        if (i % 30 == 0)
            reschedule();
    }
    long faults = usage_now().ru_minflt - before.ru_minflt;
    CHECK_EQ(faults >= TOUCHED_PAGES, index % 2);
}

CASE(faults_are_counted_for_the_thread_that_took_them)
{
    long before = usage_now().ru_minflt;
    crowd_run(SEVERAL, fault_if_odd);
    CHECK_GE(usage_now().ru_minflt, before);
}

static void work_in_the_kernel(long unused UNUSED)
{
    static char buffer[MIB];
    int zeros = MUST(open("/dev/zero", O_RDONLY));
    struct rusage last = usage_now();
    while (!last.ru_stime.tv_sec && last.ru_stime.tv_usec < 20000) {
        MUST(read(zeros, buffer, sizeof buffer));
        struct rusage next = usage_now();
        CHECK(!timercmp(&next.ru_utime, &last.ru_utime, <));
        CHECK(!timercmp(&next.ru_stime, &last.ru_stime, <));
        last = next;
    }
}

CASE(time_in_the_kernel_is_system_time)
{
    thread_run(work_in_the_kernel, 0);
}
