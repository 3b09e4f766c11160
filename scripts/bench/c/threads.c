/* What it costs to start, to sleep and to exist. */
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

enum { BATCH = 100 };
static atomic_long finished;

static void finish(long me)
{
    (void)me;
    finished++;
}

double spawn_batches(long batches)
{
    double elapsed = 0;
    finished = 0;
    for (long i = 0; i < batches; i++)
        elapsed += run_threads(BATCH, finish);
    CHECK(finished == BATCH * batches);
    return per(elapsed, finished);
}

/* Creates a batch of threads and joins them, SIZE times. */
double bench_spawn(void)
{
    return spawn_batches(size);
}

enum { SLEEPERS = 2000, NAP_US = 20000 };

static void nap(long me)
{
    (void)me;
    for (long i = 0; i < size; i++) {
        double start = clock_ns(CLOCK_MONOTONIC);
        CHECK(usleep(NAP_US) == 0);
        CHECK(clock_ns(CLOCK_MONOTONIC) - start >= NAP_US * 1e3);
    }
}

/* Threads sleep SIZE times each. The cost is processor time for each wake-up. */
double bench_sleep(void)
{
    run_threads(SLEEPERS, nap);
    return per(clock_ns(CLOCK_PROCESS_CPUTIME_ID), SLEEPERS * size);
}

static long kib(const char *path, const char *field)
{
    char text[8192] = "";
    int fd = open(path, O_RDONLY);
    CHECK(read(fd, text, sizeof text - 1) > 0);
    close(fd);
    const char *line = strstr(text, field);
    CHECK(line);
    return strtol(line + strlen(field), NULL, 10);
}

static long footprint(void)
{
    return 1024 * (kib("/proc/self/status", "VmRSS:") + kib("/proc/self/status", "VmPTE:") +
                   kib("/proc/meminfo", "KernelStack:") + kib("/proc/meminfo", "SUnreclaim:"));
}

static sem_t arrived;
static sem_t released;

static void park(long me)
{
    (void)me;
    sem_post(&arrived);
    CHECK(sem_wait(&released) == 0);
}

Thread *park_threads(long count)
{
    sem_init(&arrived, 0, 0);
    sem_init(&released, 0, 0);
    Thread *threads = start_threads(count, park);
    for (long i = 0; i < count; i++)
        CHECK(sem_wait(&arrived) == 0);
    return threads;
}

/* SIZE threads wait at once. The cost is bytes for each, the kernel's included. */
double bench_parked(void)
{
    long before = footprint();
    Thread *threads = park_threads(size);
    long bytes = footprint() - before;
    for (long i = 0; i < size; i++)
        sem_post(&released);
    join_threads(threads, size);
    return per((double)bytes, size);
}

/* The median life of SIZE processes that make no thread. They inherit any preload. */
double bench_startup(void)
{
    char *argv[] = {"/proc/self/exe", "nothing", NULL};
    double *lives = allocate(size, sizeof *lives);
    for (long i = 0; i < size; i++) {
        pid_t child;
        int status;
        double start = clock_ns(CLOCK_MONOTONIC);
        CHECK(posix_spawn(&child, argv[0], NULL, NULL, argv, environ) == 0);
        CHECK(waitpid(child, &status, 0) == child && status == 0);
        lives[i] = clock_ns(CLOCK_MONOTONIC) - start;
    }
    double median = percentile(lives, size, 50);
    free(lives);
    return median;
}

/* The first pthread_create of a process. */
double bench_activation(void)
{
    double start = clock_ns(CLOCK_MONOTONIC);
    Thread *thread = start_threads(1, finish);
    double elapsed = clock_ns(CLOCK_MONOTONIC) - start;
    join_threads(thread, 1);
    return elapsed;
}
