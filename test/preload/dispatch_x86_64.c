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
