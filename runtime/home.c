#include "runtime/home.h"

#include "runtime/cpu_time.h"
#include "runtime/kick.h"
#include "runtime/machine.h"
#include "runtime/ready.h"
#include "runtime/sched.h"
#include "runtime/sysmon.h"

enum { SUMMONS_GUEST = 1, SUMMONS_RETIRE = 2, SPARES_MAX = 4 };

static PER_RUN struct {
    Lock lock;
    M *ms[SPARES_MAX];
    unsigned count;
} spares;

static PER_RUN M *_Atomic second_service;

static void summon(M *m, uint32_t summons)
{
    if (m != sched.leader && m->kind == M_HOME) {
        m->summons |= summons;
        word_wake(&m->summons);
        return;
    }
    /* As in kick_g, so that the kick cannot land in a call that the guest goes on to make. */
    lock_take(&m->kick_lock);
    m->kicked = true;
    m->summons |= summons;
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
    M *m = second_service ? NULL : m_new(M_SERVICE);
    (void)unused;
    if (m && m_start(m, sched.config.leader_duty))
        second_service = m;
}

M *home_relieve_leader(void)
{
    if (!second_service)
        sysmon_run(start_second_service, NULL);
    return second_service;
}

void home_stop_relief(void)
{
    M *m = second_service;
    int tid = m ? PEEK(m->tid) : 0;
    if (m) {
        summon(m, SUMMONS_RETIRE);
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
        summon(m, SUMMONS_RETIRE);
}

void home_vacate(G *g)
{
    g->home_holds = 1;
    home_release(g, false);
    g->home = NULL;
}

void home_pin(G *g)
{
    cpu_time_meter(g);
    g->pins++;
}

void home_visit(void)
{
    g_current()->pins++;
    home_settle();
}

void home_unpin(void)
{
    g_current()->pins--;
    home_settle();
}

static G *commit_move(M *m, G *g)
{
    if (m->kind == M_WORKER)
        return g; /* The worker sees the pins, and sends it home. */
    ready_one_global(g);
    return NULL;
}

void home_settle(void)
{
    while ((m_current()->kind == M_HOME) != (atomic_load(&g_current()->pins) != 0))
        sched_switch(commit_move, STOP_HOME);
}

void home_send(G *g)
{
    M *m = atomic_load(&g->home);
    atomic_store(&m->guest, g);
    summon(m, SUMMONS_GUEST);
}

G *home_await_guest(M *m)
{
    uint32_t summons;
    while (!(summons = atomic_exchange(&m->summons, 0))) {
        if (m == sched.leader) {
            sched.config.leader_duty(m);
        } else {
            monopoly_sleep(m);
            word_wait(&m->summons, 0, FOREVER);
            monopoly_wake(m);
        }
    }
    if (summons & SUMMONS_RETIRE)
        m_exit(m);
    return atomic_exchange(&m->guest, NULL);
}
