/* What depends on Syscall User Dispatch, and on the patches that avoid it. */
#include "run.h"

Test(staying_off, no_syscall_user_dispatch)
{
    expect_off("obstacles", "no_dispatch");
}

Test(stats, openmp_barriers_are_patched)
{
    Stats stats = expect_active(RUN("openmp", "barriers_and_critical_sections", PRELOAD, PROVEN,
                                    "GOMAXPROCS=1", "OMP_WAIT_POLICY=passive"));
    cr_assert_lt(stats.trapped_calls, stats.switches / 4);
}

static void expect_few_traps(const char *name)
{
    Stats stats = expect_active(RUN("late_patches_x86_64", name, PRELOAD, PROVEN, "GOMAXPROCS=1"));
    cr_assert_lt(stats.trapped_calls, 1000, "%ld calls trapped", stats.trapped_calls);
}

Test(stats, sites_stop_trapping)
{
    expect_few_traps("every_shape_of_site_works_throughout");
}

Test(stats, the_vdso_stops_trapping)
{
    expect_few_traps("the_vdso_falls_back_to_a_call");
}

Test(stats, calls_on_an_alternate_stack_stop_trapping)
{
    Run run =
        RUN("signal_handlers", "calls_on_an_alternate_stack", PRELOAD, PROVEN, "GOMAXPROCS=1");
    cr_assert_lt(expect_active(run).trapped_calls, 100);
}

Test(stats, handlers_return_without_a_trap)
{
    Stats stats =
        expect_active(RUN("signal_handlers", "raise_many", PRELOAD, PROVEN, "GOMAXPROCS=1"));
    cr_assert_lt(stats.trapped_calls, 100);
}
