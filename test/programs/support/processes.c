#include "common.h"

#include <spawn.h>
#include <sys/prctl.h>

pid_t child_start(Body *body, long argument)
{
    pid_t child = MUST(fork());
    if (child == 0) {
        body(argument);
        _exit(0);
    }
    return child;
}

pid_t scenario_start(const char *name, bool keep_weft)
{
    char *arguments[] = {program_invocation_name, (char *)name, NULL}, *nothing[] = {NULL};
    char **environment = keep_weft ? environ : nothing;
    pid_t child;
    CHECK_EQ(posix_spawn(&child, "/proc/self/exe", NULL, NULL, arguments, environment), 0);
    return child;
}

void scenario_exec(const char *name)
{
    execl("/proc/self/exe", program_invocation_name, name, NULL);
    FAIL("cannot exec %s", name);
}

int child_status(pid_t child)
{
    int status;
    CHECK_EQ(waitpid(child, &status, 0), child);
    return status;
}

void child_join(pid_t child)
{
    CHECK_EQ(child_status(child), 0);
}

void *shared_memory(long size)
{
    return MUST(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
}

void drop_root(void)
{
    MUST(setuid(getuid() ? getuid() : NOBODY));
    MUST(prctl(PR_SET_DUMPABLE, 1)); /* or /proc/self would stay root's */
}

long count_processors(void)
{
    cpu_set_t cpus;
    MUST(sched_getaffinity(0, sizeof cpus, &cpus));
    return CPU_COUNT(&cpus);
}
