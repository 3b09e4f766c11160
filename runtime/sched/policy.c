#include "runtime/sched/policy.h"

#include "runtime/mechanism/procs.h"

static uint32_t most_outside(Group *group)
{
    return policy_is_strict() ? 0 : OUTSIDE_PER_PROCESSOR * PEEK(group->processors);
}

/* What waits on a P waits for at least one run like the recent ones, or like the one under way. */
bool policy_is_light(const G *g, P *p)
{
    M *m = PEEK(p->m);
    if (!m || PEEK(p->is_brisk) || g->usage > LIGHT_RUN)
        return false;
    Nanos bar = 2 * nanos_max(g->usage, WAKE_COST);
    return PEEK(p->pace.mean_run) > bar || (m_running(m) && clock_now() - PEEK(m->run.start) > bar);
}

static bool has_backlog_of_long_runs(P *p)
{
    uint32_t count = 0;
    for (G *g; count < STREAK && (g = runq_peek(&p->queue, count)); count++)
        if (g->usage <= LIGHT_RUN)
            return false;
    return count > 1;
}

/* A leaky bucket of time, which is kept as the moment until which it overflows. */
static void pour(_Atomic Nanos *overflows_until, Nanos amount, Nanos capacity)
{
    Nanos now = clock_now(), level = nanos_max(0, PEEK(*overflows_until) + capacity - now);
    POKE(*overflows_until, now - capacity + nanos_min(level + amount, 2 * capacity));
}

/* In a busy server most Gs are alike, yet each seems light whenever the kernel sets a P's M aside.
 * Gs that would wait behind long runs are no such flood. */
void policy_count_light(Group *group, uint32_t count)
{
    FOR_EACH_P (p, group)
        if (has_backlog_of_long_runs(p))
            return;
    pour(&group->flooded_until, count * FLOOD_GAP, SLICE);
}

/* A pool's workers wait briefly for a lock many times, and then run for as long as there are tasks.
 * To start each at once only makes a crowd of heavy Gs. A young G's usage has yet to settle. */
void policy_count_light_run(Group *group, const G *g, Nanos cpu_time)
{
    if (cpu_time > LIGHT_RUN && PEEK(g->parks) > STREAK * STREAK)
        pour(&group->misled_until, STALL, 2 * STALL);
}

bool policy_wants_help(P *p, bool is_running)
{
    uint32_t queued = runq_length(&p->queue);
    if (is_running)
        return queued || !PEEK(p->keeps_next);
    /* The M is about to run one of them itself. */
    queued -= queued && !PEEK(p->queue.next);
    /* Gs that are cheaper than a wake-up are worth one only in large numbers. */
    Nanos mean = PEEK(p->pace.mean_run);
    return queued * mean >= (mean > BRIEF_RUN ? SHORT_RUN : STREAK * SHORT_RUN);
}

bool policy_polls_for_itself(P *p)
{
    return p->pace.fruitful_polls % STREAK == 0 && PEEK(p->pace.mean_run) < BRIEF_RUN;
}

bool policy_may_give_way(P *p, const G *g)
{
    return g->usage < BRIEF_RUN && PEEK(p->pace.mean_run) < BRIEF_RUN &&
           runq_length(&p->queue) <= FEW_WAITERS && !group_has_queued(p->group);
}

/* A second watcher notices the next event while the first runs a G, with nothing ticking. */
unsigned policy_watcher_limit(Group *group)
{
    if (clock_now() - PEEK(group->self_polled_at) >= LONG_RUN)
        return MAX_WATCHERS;
    return atomic_load(&group->idle_p_count) >= PEEK(group->procs);
}

bool policy_has_room_for_heavy(Group *group)
{
    return outside_count_running(group) <
           nanos_min(PEEK(group->outside_limit), most_outside(group));
}

/* Light Gs that fill the processors, or come in a flood, are the load itself, and more Ms would
 * only slow them down. */
bool policy_has_room_for_light(Group *group)
{
    unsigned processors = PEEK(group->processors);
    return !policy_is_strict() && PEEK(group->outside_counts[OUTSIDE_LIGHT]) < processors &&
           outside_count_running(group) < most_outside(group) + processors &&
           clock_now() >= nanos_max(PEEK(group->flooded_until), PEEK(group->misled_until));
}

/* Then the spinner has a processor to itself, and another M would only take that from it. */
bool policy_spinner_will_do(Group *group)
{
    return PEEK(group->light.count) <= 1 && !outside_count_running(group) &&
           PEEK(group->procs) <= PEEK(group->processors);
}

bool policy_is_crowd_in_calls(Group *group)
{
    return !policy_is_strict() &&
           (PEEK(group->outside_counts[OUTSIDE_STALLED]) || !PEEK(group->idle_p_count));
}

bool policy_is_overfull(Group *group)
{
    return outside_count_running(group) >
           most_outside(group) + (policy_is_strict() ? 0 : PEEK(group->processors));
}

/* The kernel shares time equally among Ms. So that each G gets about the share that it would as a
 * thread, an M outside should stand for as many Gs as a P's M does. Heavy Gs that have the
 * processors to themselves, and must take turns anyway, keep their caches best on the fewest Ms. */
void policy_set_outside_limit(Group *group, unsigned busy_ps, unsigned queued)
{
    uint64_t waiting = (uint64_t)PEEK(sched.heavy.count) * PEEK(group->processors);
    uint64_t heavy = outside_count_running(group) + waiting / PEEK(sched.processors);
    uint32_t limit = MAX_MS;
    if (busy_ps && queued)
        limit = nanos_max(1, (heavy + 1) * busy_ps / (queued + busy_ps));
    else if (!busy_ps && heavy > most_outside(group))
        limit = PEEK(group->processors);
    if (PEEK(group->outside_limit) != limit)
        POKE(group->outside_limit, limit);
}

/* Without a sign of faults, the kernel has most likely just set the M aside. A call has a rule of
 * its own. */
static bool is_stalled(const RunReport *run)
{
    return run->stalled_for >= (run->may_be_faulting && run->in_call_for < 0 ? SHORT_RUN : STALL);
}

/* A brief call that lasts most likely waits for a lock, such as the address space's, and more Ms
 * would only join it. So it counts as a long run, of which only so many go on outside. The strict
 * case has no room for any. */
static bool is_blocked_in_call(const RunReport *run)
{
    return run->in_call_for >= (!run->is_brief_call  ? WAKE_COST
                                : policy_is_strict() ? SLICE
                                                     : STALL);
}

Verdict policy_judge_on_p(Group *group, const RunReport *run, bool are_gs_queued)
{
    if (is_blocked_in_call(run))
        return IS_IN_CALL;
    if (is_stalled(run))
        return IS_STALLED;
    if (run->age >= LONG_RUN && policy_has_room_for_heavy(group))
        return LEAVE_P;
    return run->cpu_time >= (are_gs_queued ? LONG_RUN : SLICE) ? PREEMPT : LET_RUN;
}

Verdict policy_judge_outside(Group *group, const RunReport *run)
{
    if (is_blocked_in_call(run))
        return IS_IN_CALL;
    if (is_stalled(run))
        return IS_STALLED;
    if (policy_is_strict())
        return run->cpu_time >= SHORT_RUN ? PREEMPT : LET_RUN;
    bool is_surplus =
        outside_count_running(group) > nanos_min(PEEK(group->outside_limit), most_outside(group));
    if (is_surplus ? run->cpu_time >= LONG_RUN : PEEK(sched.heavy.count) && run->cpu_time >= SLICE)
        return PREEMPT;
    return LET_RUN;
}
