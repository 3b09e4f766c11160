/* Starting the scheduler, and changing its size. */
#include "runtime/mechanism/cpu_time.h"
#include "runtime/mechanism/kick.h"
#include "runtime/mechanism/m.h"
#include "runtime/mechanism/monopoly.h"
#include "runtime/mechanism/procs.h"
#include "runtime/netpoll.h"
#include "runtime/sched/home.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/policy.h"
#include "runtime/sched/rest.h"
#include "runtime/sched/sysmon.h"

/* The chaos build tries smaller groups, and at times takes every P to have a processor. */
static unsigned choose_group_size(void)
{
    static const unsigned sizes[] = {MAX_PS / MAX_POLLERS, 2, 1};
    return sizes[IS_CHAOS_BUILD ? chaos_seed_in_use() % COUNT_OF(sizes) : 0];
}

static unsigned count_processors(unsigned procs, unsigned processors)
{
    return IS_CHAOS_BUILD && chaos_seed_in_use() / 8 % 4 && procs > processors ? procs : processors;
}

/* Each group has one. A poller that was opened later would take the number that the program expects
 * its next descriptor to get, so the count is fixed, and later Ps make the groups larger. */
unsigned sched_count_pollers(const SchedConfig *config)
{
    Nanos usable = nanos_min(config->procs, count_processors(config->procs, config->processors));
    return nanos_min((usable - 1) / choose_group_size() + 1, MAX_POLLERS);
}

G *sched_init(const SchedConfig *config)
{
    sched.config = *config;
    sched.timer_slack = config->timer_slack;
    process_id = (int)SYS(getpid, 0);
    if (!procs_init(sched_count_pollers(config), choose_group_size()))
        return NULL;
    M *m = sched.leader = m_new(M_HOME);
    if (!m)
        return NULL;
    procs_resize(config->procs, count_processors(config->procs, config->processors));
    FOR_EACH_GROUP (group) {
        group->poller = config->pollers + (size_t)group->id * POLLER_FDS_MAX;
        policy_set_outside_limit(group, 0, 0);
    }
    monopoly_init();
    m_adopt_caller(m);
    G *g = g_alloc();
    if (!g)
        return NULL;
    g->context.tls = arch_tls();
    g->cpu_time = m->run.cpu_mark = clock_read(CLOCK_THREAD_CPUTIME_ID);
    g->home = g->m = m;
    g->home_holds = 1;
    m->cpu.context = &g->context;
    run_restart(m, clock_now());
    sched.stamp = (Stamp)(clock_now() >> STAMP_SHIFT);
    return g;
}

bool sched_start(void)
{
    if (!sysmon_start())
        return false;
    if ((PEEK(g_current()->pins) && !home_relieve_leader()) || !rest_start_first_m()) {
        home_stop_relief();
        sysmon_stop();
        return false;
    }
    SYS(set_tid_address, &sched.leader->tid); /* For m_join, should a filter kill the leader. */
    g_yield(); /* Even a pinned G must switch once, which on aarch64 ends its use of libc's TLS. */
    home_settle();
    return true;
}

void sched_resize(unsigned procs, unsigned processors)
{
    static PER_RUN Lock lock;
    lock_take(&lock);
    unsigned chosen = atomic_load(&sched.chosen_procs);
    procs = chosen ? nanos_min(chosen, MAX_PS) : procs;
    processors = count_processors(procs, processors);
    bool is_new = procs != PEEK(sched.procs) || processors != PEEK(sched.processors);
    if (is_new)
        procs_resize(procs, processors);
    lock_drop(&lock);
    if (is_new)
        sysmon_hurry();
}

unsigned sched_shard(void)
{
    M *m = m_current();
    G *g = m_running(m);
    return g ? g->last_p : m->p ? m->p->id : 0;
}

unsigned sched_shard_count(void)
{
    return PEEK(sched.p_count);
}

static bool is_any_running(void)
{
    for (M *m = m_first(); m; m = m->all_next)
        if (m->kind == M_WORKER && m != m_current() && m_running(m) && !PEEK(m->in_call))
            return true;
    return false;
}

void sched_await_idle(Nanos deadline)
{
    while (is_any_running() && clock_now() < deadline)
        thread_nap();
}

static bool is_any_away_from_home(void)
{
    G *g;
    for (uint32_t i = 0; (g = g_at(i)); i++)
        if (PEEK(g->home) && PEEK(g->m) != PEEK(g->home))
            return true;
    return false;
}

static bool is_any_m_busy(void)
{
    for (M *m = m_first(); m; m = m->all_next)
        if (m->kind == M_WORKER && PEEK(m->tid) &&
            !__atomic_load_n(&m->is_asleep, __ATOMIC_SEQ_CST))
            return true;
    return false;
}

static void end_watches(void *unused)
{
    (void)unused;
    sched.is_retired = true;
    netpoll_break();
}

void sched_retire(Nanos deadline)
{
    while (is_any_away_from_home() && clock_now() < deadline)
        thread_nap();
    do {
        sysmon_run(end_watches, NULL);
        thread_nap();
    } while (is_any_m_busy() && clock_now() < deadline);
}

static M *find_home_or_service(void)
{
    M *m = m_first();
    while (m &&
           (m->kind == M_WORKER || !atomic_load(&m->tid) || m == sched.leader || m == sysmon_m()))
        m = m->all_next;
    return m;
}

static void end_kernel_thread(void *unused)
{
    (void)unused;
    SYS(exit, 0);
}

/* Homes and services may be finishing work that needs sysmon. The workers are asleep by then, with
 * nothing in hand, so they end where they are. */
void sched_stop(void)
{
    sched_retire(FOREVER);
    for (M *m; (m = find_home_or_service());) {
        int tid = atomic_load(&m->tid);
        m_stop_service(m);
        m_join(m, tid);
    }
    sysmon_stop();
    cross_call_all(NULL, end_kernel_thread, NULL);
}
