#include "run.h"

#include <sched.h>

#define RUN_TWO_THREADS(...) RUN("workloads", "one_more_thread", PRELOAD, __VA_ARGS__)

static long procs_given(const char *setting)
{
    return expect_active(RUN_TWO_THREADS(PROVEN, setting)).procs;
}

static long default_procs(void)
{
    return expect_active(RUN_TWO_THREADS(PROVEN)).procs;
}

static cpu_set_t own_affinity(void)
{
    cpu_set_t cpus;
    cr_assert_eq(sched_getaffinity(0, sizeof cpus, &cpus), 0);
    return cpus;
}

Test(settings, gomaxprocs_sets_the_number_of_ps)
{
    cr_assert_eq(procs_given("GOMAXPROCS=3"), 3);
    cr_assert_eq(procs_given("GOMAXPROCS=256"), 256);
}

Test(settings, gomaxprocs_may_have_spaces_around_it)
{
    cr_assert_eq(procs_given("GOMAXPROCS=  7 "), 7);
}

Test(settings, gomaxprocs_above_the_limit_means_the_limit)
{
    cr_assert_eq(procs_given("GOMAXPROCS=257"), 256);
    cr_assert_eq(procs_given("GOMAXPROCS=4294967297"), 256);
    cr_assert_eq(procs_given("GOMAXPROCS=99999999999999999999999"), 256);
}

#define EXPECT_IGNORED(value)                                                            \
    cr_assert_eq(expect_active(expect_line(RUN_TWO_THREADS(PROVEN, "GOMAXPROCS=" value), \
                                           "weft: ignoring GOMAXPROCS=\"" value "\": ")) \
                     .procs,                                                             \
                 default_procs())

Test(settings, bad_gomaxprocs_gets_one_line_and_the_default)
{
    EXPECT_IGNORED("junk");
    EXPECT_IGNORED("0");
    EXPECT_IGNORED("-3");
    EXPECT_IGNORED("7x");
    EXPECT_IGNORED("7 7");
}

/* This machine may have a cgroup quota, which can lower the default but not below two. */
Test(settings, default_is_within_the_affinity_mask)
{
    cpu_set_t cpus = own_affinity();
    long procs = default_procs();
    cr_assert_leq(procs, CPU_COUNT(&cpus));
    cr_assert_geq(procs, CPU_COUNT(&cpus) > 1 ? 2 : 1);
}

Test(settings, default_is_one_on_one_cpu)
{
    cpu_set_t cpus = own_affinity();
    for (int cpu = 0; CPU_COUNT(&cpus) > 1; cpu++)
        CPU_CLR(cpu, &cpus);
    cr_assert_eq(sched_setaffinity(0, sizeof cpus, &cpus), 0);
    cr_assert_eq(default_procs(), 1);
    cr_assert_eq(procs_given("GOMAXPROCS=3"), 3);
}

Test(settings, weft_is_active_and_silent_by_default)
{
    expect_silence(RUN("workloads", "one_more_thread", PRELOAD));
}

Test(settings, zero_turns_a_switch_off)
{
    expect_silence(RUN_TWO_THREADS("WEFT_OFF=0", "WEFT_STATS=0"));
}

Test(settings, weft_off_gives_kernel_threads_in_silence)
{
    expect_silence(RUN_TWO_THREADS("WEFT_OFF=1", EXPECT_OFF));
    expect_silence(RUN_TWO_THREADS("WEFT_OFF=1", EXPECT_OFF, PROVEN));
}

Test(settings, two_ps_use_two_kernel_threads)
{
    expect_active(RUN("parallelism", "busy_threads_fill_the_ps", PRELOAD, PROVEN, "GOMAXPROCS=2"));
    expect_active(
        RUN("parallelism", "ps_still_limit_after_blocking_calls", PRELOAD, PROVEN, "GOMAXPROCS=2"));
}
