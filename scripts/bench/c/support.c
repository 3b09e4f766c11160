/* Clocks, busy work, statistics and groups of threads. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"

struct Thread {
    pthread_t id;
    Body *body;
    long index;
};

double clock_ns(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec * NS_PER_S + (double)time.tv_nsec;
}

void *allocate(long count, size_t bytes)
{
    void *memory = NULL;
    CHECK(posix_memalign(&memory, CACHE_LINE, count * bytes) == 0);
    return memory;
}

void work(long steps)
{
    uint64_t x = steps | 1;
    for (long i = 0; i < steps; i++) {
        x ^= x << 13;
        x ^= x >> 7;
        x ^= x << 17;
    }
    CHECK(x != 0);
}

static int by_value(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

double percentile(double *values, long count, long percent)
{
    qsort(values, count, sizeof *values, by_value);
    return values[count * percent / 100];
}

static void *run_body(void *argument)
{
    Thread *thread = argument;
    thread->body(thread->index);
    return NULL;
}

Thread *start_threads(long count, Body *body)
{
    Thread *threads = allocate(count, sizeof *threads);
    for (long i = 0; i < count; i++) {
        threads[i] = (Thread){.body = body, .index = i};
        int error = pthread_create(&threads[i].id, NULL, run_body, &threads[i]);
        if (error)
            errx(1, "only %ld of %ld threads: %s", i, count, strerror(error));
    }
    return threads;
}

void join_threads(Thread *threads, long count)
{
    for (long i = 0; i < count; i++)
        CHECK(pthread_join(threads[i].id, NULL) == 0);
    free(threads);
}

double run_threads(long count, Body *body)
{
    double start = clock_ns(CLOCK_MONOTONIC);
    join_threads(start_threads(count, body), count);
    return clock_ns(CLOCK_MONOTONIC) - start;
}

double per(double total, long operations)
{
    CHECK(operations > 0);
    return total / (double)operations;
}
