/* Usage: independent NAME PROCS MILLISECONDS. Prints the operations in a second, and the processor
 * time of one in nanoseconds. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "loads.h"

static struct Seat {
    _Alignas(CACHE_LINE) atomic_long operations;
} * seats;
static long seat_count;

long load_time(void)
{
    return (long)clock_ns(CLOCK_MONOTONIC);
}

void load_work(long nanoseconds)
{
    work(nanoseconds / 2);
}

void load_count(long seat)
{
    atomic_long *count = &seats[seat].operations;
    atomic_store_explicit(count, *count + 1, memory_order_relaxed);
}

static long count_operations(void)
{
    long total = 0;
    for (long i = 0; i < seat_count; i++)
        total += seats[i].operations;
    return total;
}

int main(int argc, char **argv)
{
    long procs = argc == 4 ? strtol(argv[2], NULL, 10) : 0;
    if (procs <= 0)
        errx(2, "usage: independent NAME PROCS MILLISECONDS");
    long span_us = strtol(argv[3], NULL, 10) * 1000;
    seats = allocate(seat_count = procs * MOST_SEATS, sizeof *seats);
    for (long i = 0; i < seat_count; i++)
        seats[i].operations = 0;
    load_start(argv[1], procs);
    usleep(span_us / 4);
    long before = count_operations();
    double wall = clock_ns(CLOCK_MONOTONIC), cpu = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    usleep(span_us);
    long operations = count_operations() - before;
    printf("%.3f %.3f\n", NS_PER_S / per(clock_ns(CLOCK_MONOTONIC) - wall, operations),
           per(clock_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu, operations));
    return 0;
}
