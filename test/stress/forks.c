/* Children come from a busy process. Each must get its parent thread's mask, be able to make
 * threads of its own, and be reaped with its own status. */
#include "stress.h"

#include <spawn.h>

static void add_index(void *sum, long index)
{
    dawdle();
    *(atomic_long *)sum += index;
}

static void be_child(long status)
{
    atomic_long sum = 0;
    long threads = random_below(4);
    CHECK_EQ(gettid(), getpid());
    CHECK(is_blocked(SIGUSR2) && !is_blocked(SIGUSR1));
    if (threads)
        roles_run(threads, add_index, &sum);
    CHECK_EQ(sum, threads * (threads - 1) / 2);
    _exit((int)status);
}

static pid_t spawn_shell(long status)
{
    char command[16], *arguments[] = {"sh", "-c", command, NULL};
    pid_t child;
    snprintf(command, sizeof command, "exit %d", (unsigned char)status);
    PTHREAD(posix_spawn(&child, "/bin/sh", NULL, NULL, arguments, environ));
    return child;
}

static void make_children(void *unused UNUSED, long index UNUSED)
{
    block(SIGUSR2);
    while (!is_time_up()) {
        long status = RANDOM_IN(10, 100);
        pid_t child = random_below(3) ? child_start(be_child, status) : spawn_shell(status);
        CHECK_EQ(child_status(child), W_EXITCODE(status, 0));
        nap(random_below(40 * MS));
    }
}

void forks(void)
{
    roles_run(RANDOM_IN(1, 2), make_children, NULL);
}
