#include "unit.h"

#include "runtime/sched/policy.h"

static void set_size(unsigned procs, unsigned processors)
{
    sched.procs = procs;
    sched.processors = processors;
    policy_set_outside_limit(0, 0);
}

static void set_up(void)
{
    set_size(2, 2);
}

SUITE(policy, .init = set_up);

static const RunReport LONG = {.age = SLICE, .cpu_time = SLICE, .in_call_for = -1};

Test(policy, long_run_leaves_its_p_until_the_room_outside_is_full)
{
    cr_assert_eq(policy_judge_on_p(&(RunReport){.age = SHORT_RUN, .in_call_for = -1}, true),
                 LET_RUN);
    cr_assert_eq(policy_judge_on_p(&LONG, true), LEAVE_P);
    sched.outside_counts[OUTSIDE_RUNNING] = 2 * OUTSIDE_PER_PROCESSOR;
    cr_assert_eq(policy_judge_on_p(&LONG, true), PREEMPT);
    cr_assert(policy_has_room_for_light());
}

Test(policy, fewer_ps_than_processors_leave_no_room_outside)
{
    set_size(2, 3);
    cr_assert_not(policy_has_room_for_heavy() || policy_has_room_for_light());
    cr_assert_eq(policy_judge_on_p(&LONG, true), PREEMPT);
    cr_assert_eq(policy_judge_outside(&LONG), PREEMPT);
}

Test(policy, heavy_gs_get_their_share_of_the_ms)
{
    sched.heavy.count = 5;
    policy_set_outside_limit(2, 4); /* Three Gs for each P's M, so two Ms for six heavy ones. */
    sched.outside_counts[OUTSIDE_RUNNING] = 1;
    cr_assert(policy_has_room_for_heavy());
    sched.outside_counts[OUTSIDE_RUNNING] = 2;
    cr_assert_not(policy_has_room_for_heavy());
}

Test(policy, heavy_gs_that_must_take_turns_get_an_m_for_each_processor)
{
    sched.outside_counts[OUTSIDE_RUNNING] = 2;
    sched.heavy.count = 2 * OUTSIDE_PER_PROCESSOR - 2;
    policy_set_outside_limit(0, 0);
    cr_assert(policy_has_room_for_heavy());
    sched.heavy.count++;
    policy_set_outside_limit(0, 0);
    cr_assert_not(policy_has_room_for_heavy());
}

Test(policy, light_gs_get_an_m_for_each_processor)
{
    sched.outside_counts[OUTSIDE_LIGHT] = 1;
    cr_assert(policy_has_room_for_light());
    sched.outside_counts[OUTSIDE_LIGHT] = 2;
    cr_assert_not(policy_has_room_for_light());
}

Test(policy, brief_stall_counts_only_when_faults_are_likely)
{
    RunReport run = {.stalled_for = LONG_RUN, .in_call_for = -1};
    cr_assert_eq(policy_judge_on_p(&run, true), LET_RUN);
    run.may_be_faulting = true;
    cr_assert_eq(policy_judge_on_p(&run, true), IS_STALLED);
}

static void run_for(G *g, Nanos span)
{
    policy_add_to_burst(g, span);
    policy_end_burst(g);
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
