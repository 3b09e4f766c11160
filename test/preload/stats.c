/* Each counter follows the work that should move it. */
#include "run.h"

#include <string.h>

#include "test/programs/support/case.h"

#define STATS_OF(program, name, ...) expect_active(RUN(program, name, PRELOAD, PROVEN, __VA_ARGS__))

Test(stats, gs_are_counted)
{
    Stats stats = STATS_OF("workloads", "three_waves_of_ten", "GOMAXPROCS=1");
    cr_assert_eq(stats.gs_made, 31);
    cr_assert_geq(stats.peak_gs, 11);
    cr_assert_lt(stats.peak_gs, 31);
    cr_assert_geq(stats.switches, 30);
    cr_assert_eq(stats.steals, 0);
}

Test(stats, idle_ps_steal)
{
    Stats stats = STATS_OF("workloads", "bursts_from_one_thread", "GOMAXPROCS=4");
    cr_assert_gt(stats.steals, 0);
    cr_assert_geq(stats.peak_ms, 2);
}

Test(stats, blocking_calls_hand_off)
{
    Stats stats = STATS_OF("blocking_calls", "open_of_a_fifo_stops_nobody", "GOMAXPROCS=1");
    cr_assert_gt(stats.handoffs, 0);
    cr_assert_geq(stats.peak_ms, 2);
}

Test(stats, spinners_are_preempted)
{
    cr_assert_gt(STATS_OF("fairness", "spinners_stop_nobody", "GOMAXPROCS=1").preemptions, 0);
}

Test(stats, parked_readers_are_polled_for)
{
    cr_assert_gt(STATS_OF("parking", "pipe_read", "GOMAXPROCS=1").polls, 0);
}

Test(stats, generated_code_traps)
{
    cr_assert_gt(STATS_OF("gate", "generated_code_blocks", "GOMAXPROCS=1").trapped_calls, 0);
}

static void expect_no_traps(const char *procs)
{
    Stats few = STATS_OF("workloads", "spawn_futex_and_read", procs, "ROUNDS=10");
    Stats many = STATS_OF("workloads", "spawn_futex_and_read", procs, "ROUNDS=2000");
    cr_assert_eq(many.gs_made, 2001);
    /* Under an emulator a call often begins as its thread is being preempted, and so traps. */
    bool excused = emulated() && many.trapped_calls <= few.trapped_calls + many.preemptions;
    cr_assert(many.trapped_calls == few.trapped_calls || excused, "%ld traps grew to %ld",
              few.trapped_calls, many.trapped_calls);
}

Test(stats, spawn_futex_and_read_never_trap)
{
    expect_no_traps("GOMAXPROCS=1");
    expect_no_traps("GOMAXPROCS=4");
}

/* A call that trapped would do so in every round; a stray one, as after a preemption, does not. */
Test(stats, calls_of_a_server_are_patched)
{
    Stats stats = STATS_OF("workloads", "calls_of_a_server", "GOMAXPROCS=1", "ROUNDS=200");
    cr_assert_lt(stats.trapped_calls, 100, "%ld calls trapped", stats.trapped_calls);
}

static Run run_with_details(const char *program, const char *name)
{
    Run run = RUN(program, name, PRELOAD, "WEFT_STRICT=1", "WEFT_STATS=2", "GOMAXPROCS=1");
    expect_exit(run, 0);
    return run;
}

Test(stats, waits_for_a_p_are_timed)
{
    Run run = run_with_details("fairness", "spinners_stop_nobody");
    cr_assert(strstr(run.errors, " delay_ns=") && !strstr(run.errors, " delay_ns=0"), "%s",
              run.transcript);
    cr_assert_not(strstr(run.errors, " bound_by_"), "%s", run.transcript);
}

/* One thread makes the call, and the thread that it makes inherits the cause. */
Test(stats, bound_threads_are_counted_by_cause)
{
    Run run = run_with_details("bound_threads", "priority");
    cr_assert(strstr(run.errors, " bound_by_setpriority=2\n"), "%s", run.transcript);
}
