#include "runtime/sched/runs.h"

#include "runtime/mechanism/cpu_time.h"
#include "runtime/mechanism/procs.h"
#include "runtime/sched/balance.h"
#include "runtime/sched/faults.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/pace.h"

static PER_RUN struct {
    uint32_t events[MAX_PS];
    Nanos invited_at[MAX_PS];
    bool may_be_faulting;
} seen;

/* Notes which run and which call `m` is in. Returns whether the run is the one of the last look. */
static bool sight(M *m, const Look *look)
{
    Sighting *last = &m->seen;
    uint32_t run = PEEK(m->run.number), call = PEEK(m->calls);
    bool is_same_run = run == last->run;
    if (!is_same_run)
        *last =
            (Sighting){.run = run, .call = call, .run_since = look->now, .call_since = look->now};
    if (call != last->call)
        last->call_since = look->now;
    last->call = call;
    return is_same_run;
}

static RunReport measure(M *m, Look *look)
{
    Sighting *last = &m->seen;
    Nanos total = m_cpu_time(m), used = total - last->cpu_time;
    if (used)
        last->stopped_at = last->cpu_time ? look->now : last->run_since;
    else if (!PEEK(m->in_call))
        look->stopped_at = nanos_max(look->stopped_at, last->stopped_at);
    if (!last->cpu_time) {
        last->run_used = run_cpu_time(m, total);
    } else {
        last->run_used += used;
        look->cpu_time += nanos_min(used, look->elapsed);
    }
    if (used)
        last->progress_at = look->now;
    last->cpu_time = total;
    look->has_measured = true;
    return (RunReport){.age = look->now - nanos_min(last->run_since, PEEK(m->run.start)),
                       .cpu_time = last->run_used,
                       .stalled_for = look->now - last->progress_at,
                       .in_call_for = PEEK(m->in_call) ? look->now - last->call_since : -1,
                       .is_brief_call = PEEK(m->call_kind) == CALL_BRIEF,
                       .may_be_faulting = seen.may_be_faulting};
}

static void take_p(P *p, M *m, Outside outside, Look *look)
{
    if (!p_take_from(p, m, outside))
        return;
    if (outside == OUTSIDE_RUNNING)
        POKE(p->pace.mean_run, LONG_RUN);
    look->has_acted = true;
    idle_hand_off(p);
}

/* A thief ends any monopoly, and may leave again at once. So look again soon, but ask no other. */
static void invite_thief(P *p, bool is_same_run, Look *look)
{
    if (!is_same_run && (!runq_length(&p->queue) || look->now - seen.invited_at[p->id] < LONG_RUN))
        return;
    if (is_same_run)
        POKE(p->keeps_next, false);
    seen.invited_at[p->id] = look->now;
    look->has_acted |= PEEK(p->is_brisk);
    POKE(p->invited, true);
    idle_wake_p(p->group);
}

static Verdict judge_on_p(P *p, M *m, bool is_same_run, Look *look)
{
    Group *group = p->group;
    bool has_own = !runq_is_empty(&p->queue), has_spare_p = policy_has_spare_p(group);
    bool are_gs_queued = has_own || PEEK(group->shared.count) || PEEK(group->light.count);
    if (has_own && (has_spare_p || balance_roomy(group)))
        invite_thief(p, is_same_run, look);
    if (chaos_chance(4))
        return chaos_chance(2) ? PREEMPT : LEAVE_P;
    bool is_p_wanted = !has_spare_p && (are_gs_queued || idle_has_shared_work(group));
    /* Heavy Gs need no P, but a run that kept one would never take turns with them. */
    bool owes_turn = PEEK(sched.heavy.count) && look->now - m->seen.run_since >= SLICE;
    if (!(is_p_wanted || owes_turn) || (!is_same_run && PEEK(p->is_brisk)))
        return LET_RUN;
    RunReport run = measure(m, look);
    look->wants_second_look |= !run.in_call_for && !run.is_brief_call;
    return policy_judge_on_p(group, &run, are_gs_queued);
}

void runs_watch_p(P *p, Look *look)
{
    uint32_t events = PEEK(p->pace.events);
    bool is_still = events == seen.events[p->id];
    look->events += events - seen.events[p->id];
    seen.events[p->id] = events;
    look->polled_at = nanos_max(look->polled_at, PEEK(p->polled_at));
    look->queued += runq_length(&p->queue);
    M *m = PEEK(p->m);
    G *g = m ? m_running(m) : NULL;
    bool is_same_run = g && sight(m, look);
    look->busy_ps += m != NULL;
    if (g && PEEK(g->context.attention) & ATTENTION_SIGNAL && !PEEK(m->in_call))
        kick_g(g, ATTENTION_SIGNAL);
    /* A run as long as a slice shows that the tangle is over. */
    if (pace_is_solo(p, look->now) && !(is_same_run && look->now - m->seen.run_since >= SLICE) &&
        m && !PEEK(m->in_call))
        return;
    if ((is_same_run || is_still) && look->elapsed >= SHORT_RUN && PEEK(p->is_brisk))
        POKE(p->is_brisk, false);
    if (!g)
        return;
    switch (p_is_surplus(p) ? LEAVE_P : judge_on_p(p, m, is_same_run, look)) {
    case LET_RUN:
        break;
    case LEAVE_P:
        take_p(p, m, OUTSIDE_RUNNING, look);
        break;
    case IS_STALLED:
        take_p(p, m, OUTSIDE_STALLED, look);
        break;
    case IS_IN_CALL:
        take_p(p, m, NOT_OUTSIDE, look);
        break;
    case PREEMPT:
        kick_g(g, ATTENTION_PREEMPT);
    }
}

static void watch_outside_m(M *m, Look *look)
{
    G *g = m_running(m);
    if (!g)
        return;
    sight(m, look);
    Outside old = PEEK(m->outside);
    if (old == OUTSIDE_STALLED && m->seen.call_since == look->now && PEEK(m->in_call) &&
        PEEK(m->call_kind) == CALL_BLOCKS && !policy_is_strict())
        return;
    RunReport run = measure(m, look);
    Verdict verdict = policy_judge_outside(m->group, &run);
    /* It is taken for a long run once it has used enough time to show that it is not just waking or
     * faulting afresh. */
    Outside outside = verdict == IS_IN_CALL      ? NOT_OUTSIDE
                      : verdict == IS_STALLED    ? OUTSIDE_STALLED
                      : run.cpu_time < SHORT_RUN ? old
                                                 : OUTSIDE_RUNNING;
    if (verdict == IS_STALLED)
        m->seen.run_used = 0;
    if (old == OUTSIDE_LIGHT && outside == OUTSIDE_RUNNING)
        policy_count_light_run(m->group, g, run.cpu_time);
    if (outside != old)
        outside_reclassify(m, m->seen.run, outside);
    if (verdict == PREEMPT && !run.stalled_for)
        kick_g(g, ATTENTION_PREEMPT);
}

/* Those outside matter only when they keep others from running. Room alone does not show that a
 * heavy G will get it, since the limit may fall before an M comes. */
void runs_watch_outside(Group *group, Look *look)
{
    static M *outside[MAX_MS]; /* Not PER_RUN, which every forked child must clear. */
    size_t count = 0;
    if (!PEEK(group->outside_counts[OUTSIDE_STALLED]) &&
        (!outside_count_running(group) ||
         (!PEEK(sched.heavy.count) && policy_has_room_for_heavy(group) &&
          policy_has_room_for_light(group))))
        return;
    lock_take(&group->lock);
    for (M *m = group->outside_ms; m; m = m->next)
        outside[count++] = m;
    lock_drop(&group->lock);
    while (count)
        watch_outside_m(outside[--count], look);
}

void runs_look_for_faults(const Look *look)
{
    if (look->processors)
        seen.may_be_faulting = look->cpu_time < look->elapsed * (2 * look->processors - 1) / 2 &&
                               faults_are_likely(look->now, look->stopped_at);
}
