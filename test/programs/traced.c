/* Work whose traces test/preload/trace.c reads. */
#include "support/common.h"

#include <sys/resource.h>

static void wait_in_turn(long index UNUSED)
{
    CHECK_EQ(pthread_setname_np(pthread_self(), "a\"\\\n\xc3\xa9\xff\xe2\x82"), 0);
    nap(20 * MS);
    sched_yield();
    MUST(fsync(file_open(1)));
}

SCENARIO(every_stop)
{
    thread_run(wait_in_turn, 0);
    spinners_start(2);
    spinners_stop();
}

static void yield_often(long count)
{
    while (count--)
        sched_yield();
}

SCENARIO(flood)
{
    thread_run(yield_often, number_from_environment("ROUNDS"));
    make_first_thread();
}

SCENARIO(flood_a_small_disk)
{
    MUST(setrlimit(RLIMIT_FSIZE, &(struct rlimit){300 * KIB, 300 * KIB}));
    thread_run(yield_often, 10000);
    make_first_thread();
}

static void run_as(long name)
{
    CHECK_EQ(pthread_setname_np(pthread_self(), (const char *)name), 0);
    crowd_run(2, yield_often);
}

SCENARIO(run_as_child)
{
    run_as((long)"child");
}

SCENARIO(children)
{
    run_as((long)"parent");
    child_join(child_start(run_as, (long)"child"));
    child_join(scenario_start("run_as_child", true));
}

SCENARIO(close_everything)
{
    MUST(chdir("/"));
    clearenv();
    setenv("LD_PRELOAD", "libweft", 1); /* For under_weft. */
    long before = count_open_descriptors();
    run_as((long)"before");
    CHECK_EQ(count_open_descriptors(), before);
    MUST(close_range(3, ~0U, 0));
    run_as((long)"after");
}

static bool file_has(const char *path, const char *wanted)
{
    const char *text = read_text("%s", path); /* NULL while it is empty. */
    return text && strstr(text, wanted);
}

SCENARIO(killed)
{
    run_as((long)"victim");
    AWAIT(file_has(getenv("WEFT_TRACE"), "\"exit\""));
    nap(50 * MS); /* The main thread's last run is written, and then there is no more to write. */
    MUST(raise(SIGKILL));
}

SCENARIO(replaced)
{
    run_as((long)"before_exec");
    MUST(execl("/bin/true", "true", NULL));
}

/* stderr is a file, so wait until it has the lines. */
SCENARIO(idle_then_busy)
{
    make_first_thread();
    AWAIT(file_has("/proc/self/fd/2", "idleprocs=2"));
    spinners_start(4 * count_processors() + SEVERAL);
    AWAIT(file_has("/proc/self/fd/2", "idleprocs=0"));
    nap(30 * MS);
    spinners_stop();
}
