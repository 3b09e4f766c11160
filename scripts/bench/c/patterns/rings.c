/* Threads tell the kernel how to schedule them, and then pass one turn round. */
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include "pattern.h"

static sem_t *turns;

static void lower_priority(long me UNUSED)
{
    CHECK(setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, gettid()) + 5) == 0);
}

static void pin(long me)
{
    cpu_set_t allowed, one;
    CHECK(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    CPU_ZERO(&one);
    for (int cpu = 0, seen = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &allowed) && seen++ == me % CPU_COUNT(&allowed))
            CPU_SET(cpu, &one);
    }
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
}

static void pass_turns(long me)
{
    shape->body(me);
    for (long i = 0; i < shape->rounds; i++) {
        CHECK(sem_wait(&turns[me]) == 0);
        sem_post(&turns[(me + 1) % shape->threads]);
    }
}

/* Each of `threads` calls `body` once, and takes `rounds` turns. */
static double ring(void)
{
    turns = make_semaphores(shape->threads);
    sem_post(&turns[0]);
    return per(run_threads(shape->threads, pass_turns), shape->threads * shape->rounds);
}

const Pattern ring_patterns[] = {
    {"plain_ring", ring, do_nothing, .threads = 8, .rounds = 3000},
    {"niced_ring", ring, lower_priority, .threads = 8, .rounds = 3000},
    {"pinned_ring", ring, pin, .threads = 8, .rounds = 3000},
    {0},
};
