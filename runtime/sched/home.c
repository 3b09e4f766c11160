#include "runtime/sched/home.h"

#include "runtime/mechanism/cpu_time.h"
#include "runtime/mechanism/kick.h"
#include "runtime/mechanism/m.h"
#include "runtime/mechanism/monopoly.h"
#include "runtime/sched/policy.h"
#include "runtime/sched/switch.h"
#include "runtime/sched/sysmon.h"

enum { WORK_RUN = 1, WORK_RETIRE = 2, SPARES_MAX = 4 };

static PER_RUN struct {
    Lock lock;
    M *ms[SPARES_MAX];
    unsigned count;
} spares;

static PER_RUN M *_Atomic second_service;

static void post_work(M *m, uint32_t work)
{
    if (m != sched.leader && m->kind == M_HOME) {
        m->pending_work |= work;
        word_wake(&m->pending_work);
        return;
    }
    /* As in kick_g, so that the kick cannot land in a call that its G goes on to make. */
    lock_take(&m->kick_lock);
    m->kicked = true;
    m->pending_work |= work;
    kick_service(m);
    lock_drop(&m->kick_lock);
}

static void start_home(void *result)
{
    M *m = m_new(M_HOME);
    *(M **)result = m && m_start(m, sched_run) ? m : NULL;
}

static void start_second_service(void *unused)
{
    (void)unused;
    if (!second_service)
        second_service = m_start_service(sched.config.leader_duty);
}

M *home_relieve_leader(void)
{
    if (!second_service)
        sysmon_run(start_second_service, NULL);
    return second_service;
}

void m_stop_service(M *m)
{
    post_work(m, WORK_RETIRE);
}

void home_stop_relief(void)
{
    M *m = second_service;
    int tid = m ? PEEK(m->tid) : 0;
    if (m) {
        m_stop_service(m);
        m_join(m, tid);
    }
}

static M *find_home(HomeOrigin origin)
{
    M *m = NULL;
    lock_take(&spares.lock);
    if (origin == HOME_CLEAN && spares.count)
        m = spares.ms[--spares.count];
    lock_drop(&spares.lock);
    if (m)
        return m;
    if (origin == HOME_CLEAN && m_current()->kind == M_HOME)
        sysmon_run(start_home, &m);
    else
        start_home(&m);
    return m;
}

M *home_hold(G *g, HomeOrigin origin)
{
    if (!PEEK(g->home))
        g->home = find_home(origin);
    if (PEEK(g->home))
        g->home_holds++;
    return PEEK(g->home);
}

static bool keep_spare(M *m)
{
    lock_take(&spares.lock);
    bool has_room = spares.count < SPARES_MAX;
    if (has_room)
        spares.ms[spares.count++] = m;
    lock_drop(&spares.lock);
    return has_room;
}

void home_release(G *g, bool is_reusable)
{
    M *m = PEEK(g->home);
    if (--g->home_holds || m == sched.leader)
        return;
    g->home = NULL;
    if (!is_reusable || !keep_spare(m))
        post_work(m, WORK_RETIRE);
}

void home_vacate(G *g)
{
    g->home_holds = 1;
    home_release(g, false);
    g->home = NULL;
}

void home_retire(G *g)
{
    M *home = PEEK(g->home);
    if (home && home != m_current()) {
        int tid = PEEK(home->tid);
        home_vacate(g);
        m_join(home, tid);
    }
}

void home_bury(G *g)
{
    M *home = PEEK(g->home);
    g->is_meter_running = false;
    POKE(g->m, NULL);
    g->home = NULL;
    g->home_holds = 0;
    m_bury(home);
    sched.config.reap(g);
    g_free(g);
}

M *home_of(G *g)
{
    return atomic_load(&g->home);
}

void home_pin(G *g)
{
    cpu_time_meter(g);
    g->pins++;
}

void home_enter(void)
{
    g_current()->pins++;
    home_settle();
}

void home_unpin(void)
{
    g_current()->pins--;
    home_settle();
}

void home_linger(void)
{
    g_current()->pins--;
    if (policy_is_strict())
        home_settle();
}

static G *commit_move(M *m, G *g)
{
    if (m->kind == M_WORKER)
        return g; /* The worker sees the pins, and sends it home. */
    return commit_requeue(m, g);
}

void home_settle(void)
{
    G *g = g_current();
    while ((m_current()->kind == M_HOME) != (atomic_load(&g->pins) && !g->is_away))
        sched_switch(commit_move, STOP_HOME);
}

static G *commit_go_away(M *m, G *g)
{
    (void)m;
    sysmon_ready(g);
    return NULL;
}

void home_go_away(void)
{
    g_current()->is_away = true;
    if (m_current()->kind == M_HOME)
        sched_switch(commit_go_away, STOP_HOME);
}

void home_come_back(void)
{
    g_current()->is_away = false;
    home_settle();
}

void home_send(G *g)
{
    M *m = atomic_load(&g->home);
    atomic_store(&m->arriving, g);
    post_work(m, WORK_RUN);
}

G *home_await_g(M *m)
{
    uint32_t work;
    while (!(work = atomic_exchange(&m->pending_work, 0))) {
        if (m == sched.leader) {
            sched.config.leader_duty(m);
        } else {
            monopoly_sleep(m);
            word_wait(&m->pending_work, 0, FOREVER);
            monopoly_wake(m);
        }
    }
    if (work & WORK_RETIRE)
        m_exit(m);
    return atomic_exchange(&m->arriving, NULL);
}
