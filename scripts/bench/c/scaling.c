/* The cost of one operation while SIZE threads live. Making them is not timed, and they end
 * with the process. */
#include <unistd.h>

#include "bench.h"

enum { BATCHES = 200, SETTLE_US = 200000, WINDOW_US = 1000000 };

/* Each thread counts in a line of its own, so that counting adds no contention. */
static struct Seat {
    _Alignas(CACHE_LINE) sem_t tokens;
    atomic_long operations;
} * seats;
static sem_t seated;

/* Threads are created and joined beside SIZE parked ones. */
double bench_scale_spawn(void)
{
    park_threads(size);
    return spawn_batches(BATCHES);
}

static void seat_threads(Body *body)
{
    seats = allocate(size, sizeof *seats);
    sem_init(&seated, 0, 0);
    for (long i = 0; i < size; i++) {
        sem_init(&seats[i].tokens, 0, 0);
        seats[i].operations = 0;
    }
    start_threads(size, body);
    for (long i = 0; i < size; i++)
        CHECK(sem_wait(&seated) == 0);
}

static long count_operations(void)
{
    long total = 0;
    for (long i = 0; i < size; i++)
        total += seats[i].operations;
    return total;
}

static double cost_in_window(clockid_t clock)
{
    usleep(SETTLE_US);
    long before = count_operations();
    double start = clock_ns(clock);
    usleep(WINDOW_US);
    double elapsed = clock_ns(clock) - start;
    return per(elapsed, count_operations() - before);
}

static void pass_tokens(long me)
{
    sem_post(&seated);
    for (;;) {
        CHECK(sem_wait(&seats[me].tokens) == 0);
        seats[me].operations++;
        sem_post(&seats[(me + 1) % size].tokens);
    }
}

/* One token goes round all the threads, so a wake-up meets a colder thread as the ring grows.
 * Several tokens would bunch up, and then most passes would wake nobody. */
double bench_scale_wake(void)
{
    seat_threads(pass_tokens);
    sem_post(&seats[0].tokens);
    return cost_in_window(CLOCK_MONOTONIC);
}

enum { DUE_AT_ONCE = 1000, TICK_NS = 40000000 };

static void wake_in_turn(long me)
{
    long period = (size + DUE_AT_ONCE - 1) / DUE_AT_ONCE * TICK_NS;
    long phase = me / DUE_AT_ONCE * TICK_NS;
    sem_post(&seated);
    for (;;) {
        long now = (long)clock_ns(CLOCK_MONOTONIC);
        long wait = period - (now + phase) % period;
        struct timespec time = {.tv_sec = wait / NS_PER_S, .tv_nsec = wait % NS_PER_S};
        CHECK(nanosleep(&time, NULL) == 0);
        seats[me].operations++;
    }
}

/* Every thread has a timer pending, and they expire at the same rate whatever their number.
 * The cost is processor time. */
double bench_scale_timer(void)
{
    seat_threads(wake_in_turn);
    return cost_in_window(CLOCK_PROCESS_CPUTIME_ID);
}
