/* Usage: driver NAME PROCS MICROSECONDS. Takes the census of one load, under the census build. */
#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

#include "scripts/bench/c/independent/loads.h"

#define CENSUS_EXPORT __attribute__((weak)) /* The library is preloaded. */
#include "scripts/census/c/census.h"

enum { STEP_US = 2000, MOST_STEPS = 15, HEAP_PAD = 16 << 20 };

long load_time(void)
{
    return census_time();
}

void load_work(long nanoseconds)
{
    census_work(nanoseconds);
}

void load_count(long seat)
{
    (void)seat;
    census_count_operation();
}

int main(int argc, char **argv)
{
    if (argc != 4 || !census_boot)
        errx(2, "usage: LD_PRELOAD=CENSUS_LIBRARY driver NAME PROCS MICROSECONDS");
    long procs = strtol(argv[2], NULL, 10), span = strtol(argv[3], NULL, 10);
    /* A heap that grows makes a call under its lock, and that holds up glibc's cache of stacks.
     * Nearly every thread would queue there, and leave most Ps idle for tens of milliseconds. */
    mallopt(M_TOP_PAD, HEAP_PAD);
    census_boot(procs);
    load_start(argv[1], procs);
    /* The work spreads over the Ps, and then each line finds its owner. */
    for (int i = 0; i < MOST_STEPS && census_working_ps() < procs; i++) {
        census_restart(false);
        usleep(STEP_US);
    }
    census_restart(true);
    usleep(span / 2);
    census_restart(true);
    usleep(span);
    census_finish();
}
