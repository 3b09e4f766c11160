/* Starting the scheduler. */
#include "runtime/sched/home.h"
#include "runtime/sched/m.h"
#include "runtime/sched/monopoly.h"
#include "runtime/sched/pace.h"
#include "runtime/sched/switch.h"
#include "runtime/sched/sysmon.h"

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
    process_id = (int)SYS(getpid, 0);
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

unsigned sched_shard(void)
{
    P *p = m_current()->p;
    return p ? p->id : 0;
}

unsigned sched_shard_count(void)
{
    return sched.config.procs;
}

void sched_await_idle(Nanos deadline)
{
    while (sched.idle_p_count < sched.config.procs && clock_now() < deadline)
        thread_nap();
}
