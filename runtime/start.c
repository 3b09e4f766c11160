/* Starting the scheduler, and its statistics. */
#include "runtime/gtable.h"
#include "runtime/home.h"
#include "runtime/machine.h"
#include "runtime/pace.h"
#include "runtime/sched.h"
#include "runtime/sysmon.h"
#include "runtime/timer.h"

PER_RUN Sched sched;

static bool make_ps(unsigned procs)
{
    sched.ps = pages_map(procs * sizeof(P));
    for (unsigned id = procs; sched.ps && id-- > 0;) {
        P *p = &sched.ps[id];
        p->id = id;
        timers_init(&p->timers);
        pace_init(p);
        p->idle_link = sched.idle_ps;
        sched.idle_ps = p;
    }
    sched.idle_p_count = procs;
    return sched.ps;
}

G *sched_init(const SchedConfig *config)
{
    sched.config = *config;
    sched.pid = (int)SYS(getpid, 0);
    M *m = sched.leader = m_new(M_HOME);
    if (!m || !make_ps(config->procs))
        return NULL;
    monopoly_init();
    m_adopt_caller(m);
    G *g = g_alloc();
    if (!g)
        return NULL;
    g->context.tls = arch_tls();
    g->cpu_time = clock_read(CLOCK_THREAD_CPUTIME_ID);
    g->home = g->m = m;
    g->home_holds = 1;
    m->cpu.context = &g->context;
    return g;
}

bool sched_start(void)
{
    if (!sysmon_start())
        return false;
    M *worker = !PEEK(g_current()->pins) || home_relieve_leader() ? m_new(M_WORKER) : NULL;
    if (!worker || !m_start(worker, sched_run)) {
        home_stop_relief();
        sysmon_stop();
        return false;
    }
    /* The leader cannot make an M, so let this one get to where a wake-up will find it. */
    for (unsigned steps = 0; !atomic_load(&sched.poller_until);)
        backoff(&steps);
    home_settle();
    return true;
}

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
