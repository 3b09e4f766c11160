#include "unit.h"

#include "runtime/sched/policy.h"

static Group group;

static void set_size(unsigned procs, unsigned processors)
{
    sched.procs = group.procs = procs;
    sched.processors = group.processors = processors;
    policy_set_outside_limit(&group, 0, 0);
}

static void set_up(void)
{
    set_size(2, 2);
}

SUITE(policy, .init = set_up);

static const RunReport LONG = {.age = SLICE, .cpu_time = SLICE, .in_call_for = -1};

Test(policy, long_run_leaves_its_p_until_the_room_outside_is_full)
{
    cr_assert_eq(policy_judge_on_p(&group, &(RunReport){.age = SHORT_RUN, .in_call_for = -1}, true),
                 LET_RUN);
    cr_assert_eq(policy_judge_on_p(&group, &LONG, true), LEAVE_P);
    group.outside_counts[OUTSIDE_RUNNING] = 2 * OUTSIDE_PER_PROCESSOR;
    cr_assert_eq(policy_judge_on_p(&group, &LONG, true), PREEMPT);
    cr_assert(policy_has_room_for_light(&group));
}

Test(policy, fewer_ps_than_processors_leave_no_room_outside)
{
    set_size(2, 3);
    cr_assert_not(policy_has_room_for_heavy(&group) || policy_has_room_for_light(&group));
    cr_assert_eq(policy_judge_on_p(&group, &LONG, true), PREEMPT);
    cr_assert_eq(policy_judge_outside(&group, &LONG), PREEMPT);
}

Test(policy, heavy_gs_get_their_share_of_the_ms)
{
    sched.heavy.count = 5;
    policy_set_outside_limit(&group, 2,
                             4); /* Three Gs for each P's M, so two Ms for six heavy ones. */
    group.outside_counts[OUTSIDE_RUNNING] = 1;
    cr_assert(policy_has_room_for_heavy(&group));
    group.outside_counts[OUTSIDE_RUNNING] = 2;
    cr_assert_not(policy_has_room_for_heavy(&group));
}

Test(policy, heavy_gs_that_must_take_turns_get_an_m_for_each_processor)
{
    group.outside_counts[OUTSIDE_RUNNING] = 2;
    sched.heavy.count = 2 * OUTSIDE_PER_PROCESSOR - 2;
    policy_set_outside_limit(&group, 0, 0);
    cr_assert(policy_has_room_for_heavy(&group));
    sched.heavy.count++;
    policy_set_outside_limit(&group, 0, 0);
    cr_assert_not(policy_has_room_for_heavy(&group));
}

Test(policy, light_gs_get_an_m_for_each_processor)
{
    group.outside_counts[OUTSIDE_LIGHT] = 1;
    cr_assert(policy_has_room_for_light(&group));
    group.outside_counts[OUTSIDE_LIGHT] = 2;
    cr_assert_not(policy_has_room_for_light(&group));
}

/* A flood ends by the clock, so these look at when it will. */
Test(policy, flood_of_light_gs_gets_no_ms)
{
    policy_count_light(&group, 1);
    cr_assert(policy_has_room_for_light(&group));
    Nanos before = clock_now();
    policy_count_light(&group, MAX_MS);
    cr_assert_geq(group.flooded_until, before + SLICE);
    cr_assert_leq(group.flooded_until, clock_now() + SLICE);
    group.flooded_until = FOREVER;
    cr_assert_not(policy_has_room_for_light(&group));
}

Test(policy, light_gs_behind_long_runs_are_no_flood)
{
    static P p;
    static G gs[] = {{.usage = LONG_RUN}, {.usage = LONG_RUN}, {.usage = WAKE_COST}};
    group.newest = &p;
    runq_push(&p.queue, &gs[0], NULL);
    runq_push(&p.queue, &gs[1], NULL);
    policy_count_light(&group, MAX_MS);
    cr_assert_eq(group.flooded_until, 0);
    runq_push(&p.queue, &gs[2], NULL);
    policy_count_light(&group, MAX_MS);
    cr_assert_gt(group.flooded_until, 0);
}

Test(policy, light_gs_that_keep_running_long_get_no_ms)
{
    static G young, old = {.parks = MAX_MS};
    for (int i = 0; i < WINDOW; i++) {
        policy_count_light_run(&group, &young, SLICE);
        policy_count_light_run(&group, &old, LIGHT_RUN);
    }
    policy_count_light_run(&group, &old, SLICE);
    cr_assert(policy_has_room_for_light(&group));
    Nanos before = clock_now();
    for (int i = 0; i < MAX_MS; i++)
        policy_count_light_run(&group, &old, SLICE);
    cr_assert_gt(group.misled_until, before + STALL);
    group.misled_until = FOREVER;
    cr_assert_not(policy_has_room_for_light(&group));
}

Test(policy, g_of_long_runs_is_not_light_beside_longer_ones)
{
    static M m;
    static P p = {.m = &m, .pace.mean_run = LONG_RUN};
    m.cpu.context = &m.idle;
    cr_assert(policy_is_light(&(G){.usage = LIGHT_RUN}, &p));
    cr_assert_not(policy_is_light(&(G){.usage = LIGHT_RUN + 1}, &p));
}

Test(policy, p_beyond_the_processors_is_not_spare)
{
    set_size(8, 2);
    group.idle_p_count = 7;
    cr_assert(policy_has_spare_p(&group));
    group.idle_p_count = 6;
    cr_assert_not(policy_has_spare_p(&group));
}

Test(policy, brief_stall_counts_only_when_faults_are_likely)
{
    RunReport run = {.stalled_for = LONG_RUN, .in_call_for = -1};
    cr_assert_eq(policy_judge_on_p(&group, &run, true), LET_RUN);
    run.may_be_faulting = true;
    cr_assert_eq(policy_judge_on_p(&group, &run, true), IS_STALLED);
}

static void run_for(G *g, Nanos span)
{
    policy_add_to_burst(g, span);
    policy_end_burst(g);
}

Test(policy, work_before_a_yield_counts_but_makes_no_g_heavy)
{
    static G g;
    for (int i = 0; i < WINDOW; i++) {
        policy_add_to_burst(&g, SLICE);
        policy_note_yield(&g);
        cr_assert_not(policy_is_heavy(&g));
        policy_end_burst(&g);
    }
    cr_assert_geq(g.usage, 2 * WAKE_COST);
}

Test(policy, one_stretched_run_does_not_make_a_g_seem_heavy)
{
    static M m;
    static P p = {.m = &m, .pace.mean_run = SHORT_RUN};
    static G g;
    m.cpu.context = &m.idle;
    run_for(&g, SLICE);
    cr_assert(policy_is_light(&g, &p));
    for (int i = 0; i < WINDOW; i++)
        run_for(&g, SLICE);
    cr_assert_not(policy_is_light(&g, &p));
}

Test(policy, brief_calls_that_last_take_only_the_room_for_long_runs)
{
    RunReport run = {.age = SLICE, .stalled_for = SLICE, .in_call_for = SLICE};
    cr_assert_eq(policy_judge_on_p(&group, &run, true), IS_IN_CALL);
    run.is_brief_call = run.may_be_faulting = true;
    cr_assert_eq(policy_judge_on_p(&group, &run, true), LEAVE_P);
    group.outside_counts[OUTSIDE_RUNNING] = 2 * OUTSIDE_PER_PROCESSOR;
    cr_assert_eq(policy_judge_on_p(&group, &run, true), LET_RUN);
    cr_assert_eq(policy_judge_outside(&group, &run), LET_RUN);
    run.in_call_for = STALL;
    cr_assert_eq(policy_judge_on_p(&group, &run, true), IS_IN_CALL);
}

Test(policy, brief_call_keeps_its_p_for_one_slice_in_the_strict_case)
{
    set_size(2, 3);
    RunReport run = {.age = SLICE, .in_call_for = SLICE - 1, .is_brief_call = true};
    cr_assert_eq(policy_judge_on_p(&group, &run, true), LET_RUN);
    run.in_call_for = SLICE;
    cr_assert_eq(policy_judge_on_p(&group, &run, true), IS_IN_CALL);
}
