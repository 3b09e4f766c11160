#include "runtime/sched/gtable.h"
#include "runtime/sched/m.h"
#include "runtime/sched/park.h"
#include "runtime/view.h"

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
    add_counters(&stats, &sched.counters);
    FOR_EACH_P (p)
        add_counters(&stats, &p->counters);
    return stats;
}

void sched_count_trap(void)
{
    COUNT(traps);
}

static unsigned count_ms(void)
{
    unsigned count = 0;
    for (M *m = m_first(); m; m = m->all_next)
        count += PEEK(m->tid) != 0;
    return count;
}

/* The M that waits in the netpoller is on no list. */
static unsigned count_idle_ms(void)
{
    unsigned count = PEEK(sched.poller_until) != 0;
    lock_take(&sched.lock);
    for (M *m = sched.idle_ms; m; m = m->idle_link)
        count++;
    lock_drop(&sched.lock);
    return count;
}

unsigned sched_procs(void)
{
    return sched.config.procs;
}

SchedView sched_view(void)
{
    return (SchedView){.procs = sched_procs(),
                       .idle_ps = PEEK(sched.idle_p_count),
                       .ms = count_ms(),
                       .spinning_ms = PEEK(sched.spinning_count),
                       .idle_ms = count_idle_ms(),
                       .queued_globally = PEEK(sched.global.count) + PEEK(sched.expired.count)};
}

unsigned sched_queued_on(unsigned p)
{
    RunQueue *queue = &sched.ps[p].queue;
    return nanos_min(runq_length(queue), RUNQ_SLOTS) + (PEEK(queue->next) != NULL);
}

G *sched_running_on(unsigned p)
{
    M *m = PEEK(sched.ps[p].m);
    return m ? m_running(m) : NULL;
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

/* NOLINTBEGIN(bugprone-sizeof-expression): some fields are pointers */
const Fact sched_facts[] = {
    {FACT_VARIABLE(g_table.tiers)},
    {FACT_VARIABLE(g_table.count)},
    {FACT_VARIABLE(g_table.stride)},
    {FACT_VARIABLE(sched.config.procs)},
    {FACT_VARIABLE(sched.stamp)},
    {FACT_FIELD(G, context.sp)},
    {FACT_FIELD(G, park)},
    {FACT_FIELD(G, m)},
    {FACT_FIELD(G, parked_at)},
    {FACT_FIELD(G, timer.when)},
    {FACT_FIELD(G, timer.heap)},
    {FACT_FIELD(M, tid)},
    {FACT_FIELD(M, kind)},
    {FACT_FIELD(M, in_call)},
    {FACT_FIELD(M, called_at)},
    {FACT_CONSTANT(G_FIRST_TIER_BITS)},
    {FACT_CONSTANT(STAMP_SHIFT)},
    {FACT_CONSTANT(M_WORKER)},
    {"", 0, 0},
};
/* NOLINTEND(bugprone-sizeof-expression) */
