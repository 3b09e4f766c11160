/* Threads that rarely block. M:N scheduling has nothing to gain here, and must not lose. */
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#include "bench.h"

enum { WORKERS = 8 };

static void churn(long me)
{
    (void)me;
    work(size);
}

/* Threads take SIZE steps each and never block. */
double bench_compute(void)
{
    return per(run_threads(WORKERS, churn), WORKERS * size);
}

static pthread_barrier_t barrier;

static void work_and_meet(long me)
{
    (void)me;
    for (long i = 0; i < size; i++) {
        work(10000);
        pthread_barrier_wait(&barrier);
    }
}

/* Threads work for about 20 us and meet at a barrier, SIZE times. It needs every processor. */
double bench_phases(void)
{
    pthread_barrier_init(&barrier, NULL, WORKERS);
    return per(run_threads(WORKERS, work_and_meet), size);
}

enum { HOGS = 16, TICK_US = 2000 };
static double *lateness;
static atomic_bool ticks_done;

static void tick(void)
{
    for (long i = 0; i < size; i++) {
        double due = clock_ns(CLOCK_MONOTONIC) + TICK_US * 1e3;
        usleep(TICK_US);
        lateness[i] = clock_ns(CLOCK_MONOTONIC) - due;
    }
    ticks_done = true;
}

static void tick_or_hog(long me)
{
    if (me == 0)
        tick();
    while (!ticks_done)
        work(1000);
}

/* One thread sleeps SIZE times beside others that never block. The cost is the 95th percentile
 * of how late it wakes. */
double bench_latency(void)
{
    lateness = allocate(size, sizeof *lateness);
    run_threads(1 + HOGS, tick_or_hog);
    return percentile(lateness, size, 95);
}

static void read_cached(long me)
{
    char page[4096];
    int fd = open("/proc/self/exe", O_RDONLY);
    (void)me;
    for (long i = 0; i < size; i++)
        CHECK(pread(fd, page, sizeof page, 0) == sizeof page);
    close(fd);
}

/* Two threads read a cached file SIZE times each: a call that could block and does not. */
double bench_file(void)
{
    return per(run_threads(2, read_cached), 2 * size);
}
