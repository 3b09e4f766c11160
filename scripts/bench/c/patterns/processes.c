/* Making processes, and waiting for them. */
#include <spawn.h>

#include "pattern.h"

/* With no environment, so that the child does not load weft. */
static void spawn_true(long me UNUSED)
{
    pid_t child;
    char *arguments[] = {"true", NULL}, *environment[] = {NULL};
    CHECK(posix_spawn(&child, "/bin/true", NULL, NULL, arguments, environment) == 0);
    join_child(child);
}

static void leave(void)
{
}

static void fork_and_wait(long me UNUSED)
{
    join_child(start_child(leave));
}

static void make_one_thread(void)
{
    run_threads(1, do_nothing);
}

/* `rounds` children of a process with no threads make one each: the whole cost of starting. */
static double first_thread(void)
{
    double start = now();
    for (long i = 0; i < shape->rounds; i++)
        join_child(start_child(make_one_thread));
    return per(now() - start, shape->rounds);
}

const Pattern process_patterns[] = {
    {"spawn_process", repeat_body, spawn_true, .threads = 8, .rounds = 60},
    {"fork_process", repeat_body, fork_and_wait, .threads = 1, .rounds = 400},
    {"first_thread", first_thread, .rounds = 100},
    {0},
};
