#include "runtime/view.h"
#include "runtime/mechanism/gtable.h"
#include "runtime/mechanism/m.h"
#include "runtime/sched/park.h"

static void add_counters(Stats *stats, Counters *counters)
{
    stats->gs_made += counters->gs_made;
    stats->switches += counters->switches;
    stats->steals += counters->steals;
    stats->handoffs += counters->handoffs;
    stats->preemptions += counters->preemptions;
    stats->polls += counters->polls;
    stats->traps += counters->traps;
}

Stats sched_stats(void)
{
    Stats stats = {.peak_gs = g_peak_count(), .peak_ms = m_peak_count()};
    for (M *m = m_first(); m; m = m->all_next) {
        add_counters(&stats, &m->counters);
        stats.delay += (Nanos)m->delays.total;
    }
    return stats;
}

void sched_count_trap(void)
{
    COUNT(m_current(), traps);
}

static unsigned count_ms(void)
{
    unsigned count = 0;
    for (M *m = m_first(); m; m = m->all_next)
        count += PEEK(m->tid) != 0;
    return count;
}

static void add_group(SchedView *view, Group *group)
{
    view->idle_ps += PEEK(group->idle_p_count);
    view->spinning_ms += PEEK(group->spinning_count);
    view->idle_ms += PEEK(group->idle_m_count);
    for (size_t i = 0; i < MAX_WATCHERS; i++)
        view->idle_ms += PEEK(group->watchers[i]) != NULL;
    view->queued_globally += PEEK(group->shared.count) + PEEK(group->light.count);
}

unsigned sched_procs(void)
{
    return PEEK(sched.procs);
}

SchedView sched_view(void)
{
    SchedView view = {
        .procs = sched_procs(), .ms = count_ms(), .queued_globally = PEEK(sched.heavy.count)};
    FOR_EACH_GROUP (group)
        add_group(&view, group);
    return view;
}

unsigned sched_queued_on(unsigned p)
{
    RunQueue *queue = &sched.ps[p].queue;
    return nanos_min(runq_length(queue), RUNQ_SLOTS) + (PEEK(queue->next) != NULL);
}

G *sched_find_running(bool (*matches)(G *, void *), void *arg)
{
    static PER_RUN M *last;
    M *start = m_after(last), *m = start;
    do {
        G *g = PEEK(m->in_call) && PEEK(m->call_kind) >= CALL_BLOCKS ? NULL : m_running(m);
        if (g && !g_is_parked(g) && matches(g, arg)) {
            last = m;
            return g;
        }
    } while ((m = m_after(m)) != start);
    return NULL;
}

bool g_is_waiting(G *g)
{
    M *m = PEEK(g->m);
    return g_is_parked(g) || (m && PEEK(m->in_call));
}

uint32_t g_park_count(G *g)
{
    return PEEK(g->parks);
}

uint32_t g_wait_count(G *g)
{
    return PEEK(g->parks) + PEEK(g->kernel_waits);
}

/* NOLINTBEGIN(bugprone-sizeof-expression): some fields are pointers */
const Fact sched_facts[] = {
    {FACT_VARIABLE(g_table.tiers)},
    {FACT_VARIABLE(g_table.count)},
    {FACT_VARIABLE(g_table.stride)},
    {FACT_VARIABLE(sched.procs)},
    {FACT_VARIABLE(sched.processors)},
    {FACT_VARIABLE(sched.chosen_procs)},
    {FACT_VARIABLE(sched.sysmon)},
    {FACT_VARIABLE(sched.is_retired)},
    {FACT_VARIABLE(sched.stamp)},
    {FACT_VARIABLE(m_newest)},
    {FACT_FIELD(G, context.sp)},
    {FACT_FIELD(G, park)},
    {FACT_FIELD(G, m)},
    {FACT_FIELD(G, parked_at)},
    {FACT_FIELD(G, timer.when)},
    {FACT_FIELD(G, timer.heap)},
    {FACT_FIELD(G, cpu_time)},
    {FACT_FIELD(G, is_meter_running)},
    {FACT_FIELD(G, meter_start)},
    {FACT_FIELD(G, delay)},
    {FACT_FIELD(G, delay_weight)},
    {FACT_FIELD(G, ready_at)},
    {FACT_FIELD(M, all_next)},
    {FACT_FIELD(M, cpu.stack)},
    {FACT_FIELD(M, cpu.context)},
    {FACT_FIELD(M, run.cpu_mark)},
    {FACT_FIELD(M, run.unmarked)},
    {FACT_FIELD(M, counters.gs_made)},
    {FACT_FIELD(M, counters.switches)},
    {FACT_FIELD(M, counters.steals)},
    {FACT_FIELD(M, counters.handoffs)},
    {FACT_FIELD(M, counters.preemptions)},
    {FACT_FIELD(M, counters.polls)},
    {FACT_FIELD(M, counters.traps)},
    {FACT_FIELD(M, delays.total)},
    {FACT_FIELD(M, delays.counts)},
    {FACT_FIELD(M, tid)},
    {FACT_FIELD(M, kind)},
    {FACT_FIELD(M, in_call)},
    {FACT_FIELD(M, call_kind)},
    {FACT_FIELD(M, called_at)},
    {FACT_CONSTANT(G_FIRST_TIER_BITS)},
    {FACT_CONSTANT(STAMP_SHIFT)},
    {FACT_CONSTANT(M_WORKER)},
    {FACT_CONSTANT(CALL_DIRECT)},
    {FACT_CONSTANT(M_STACK_SIZE)},
    {FACT_CONSTANT(MAX_PS)},
    {FACT_CONSTANT(sizeof(M))},
    {"", 0, 0},
};
/* NOLINTEND(bugprone-sizeof-expression) */
