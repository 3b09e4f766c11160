/* Sysmon's life; watch.c has what it does at each look. It ticks while Gs wait for Ps, dozes from
 * one SLICE to the next while only heavy ones wait, and otherwise lies dormant.
 *
 * It announces that it will stop ticking, and then looks for a reason not to. Whoever makes such a
 * reason reads the announcement afterwards. So one of them sees the other. */
#include "runtime/sched/sysmon.h"

#include "runtime/mechanism/m.h"
#include "runtime/mechanism/monopoly.h"
#include "runtime/sched/policy.h"
#include "runtime/sched/ready.h"
#include "runtime/sched/watch.h"

static PER_RUN struct {
    OWN_LINE _Atomic uint32_t alertness;
    OWN_LINE G *_Atomic inbox;
    OWN_LINE Lock job_lock;
    void (*_Atomic job)(void *);
    void *job_arg;
    Note job_done;
    _Atomic bool must_stop;
} sysmon;

/* Returns the deadline of its sleep. */
static Nanos wind_down(Alertness wanted)
{
    atomic_store(&sysmon.alertness, wanted);
    chaos_window();
    if (watch_alertness_needed() > wanted) {
        atomic_store(&sysmon.alertness, TICKING);
        return clock_now() + SHORT_RUN;
    }
    return wanted == DOZING ? clock_now() + SLICE : FOREVER;
}

static void empty_inbox(void)
{
    GList arrived = {0};
    for (G *g = atomic_exchange(&sysmon.inbox, NULL), *next; g; g = next) {
        next = g->link;
        glist_push(&arrived, g);
    }
    ready_all(&arrived);
}

static void run_job(void)
{
    void (*job)(void *) = atomic_load(&sysmon.job);
    if (job) {
        job(sysmon.job_arg);
        atomic_store(&sysmon.job, NULL);
        note_wake(&sysmon.job_done);
    }
}

static void monitor(M *m)
{
    monopoly_sleep(m);
    note_sleep(&m->note, FOREVER);
    monopoly_wake(m);
    for (bool was_roused = true; !atomic_load(&sysmon.must_stop);) {
        run_job();
        empty_inbox();
        Outlook outlook = watch_look(was_roused);
        Alertness alertness = outlook.alertness;
        Nanos deadline = alertness == TICKING ? outlook.next_look : wind_down(alertness);
        if (alertness == TICKING)
            atomic_store(&sysmon.alertness, TICKING);
        monopoly_sleep(m);
        if (outlook.deserves_monopoly && alertness == TICKING)
            monopoly_offer();
        was_roused = note_sleep(&m->note, deadline);
        monopoly_wake(m);
    }
}

bool sysmon_start(void)
{
    return (sched.sysmon = m_start_service(monitor));
}

void sysmon_stop(void)
{
    int tid = atomic_load(&sched.sysmon->tid);
    atomic_store(&sysmon.must_stop, true);
    note_wake(&sched.sysmon->note);
    m_join(sched.sysmon, tid);
}

static Alertness read_alertness(void)
{
    atomic_thread_fence(memory_order_seq_cst);
    return PEEK(sysmon.alertness);
}

bool sysmon_is_ticking(void)
{
    return read_alertness() == TICKING;
}

void sysmon_hurry(void)
{
    note_wake(&sched.sysmon->note);
}

void sysmon_rouse(void)
{
    if (!sysmon_is_ticking() && atomic_exchange(&sysmon.alertness, TICKING) != TICKING)
        sysmon_hurry();
}

void sysmon_keep_dozing(void)
{
    if (read_alertness() == DORMANT)
        sysmon_rouse();
}

void sysmon_ready(G *g)
{
    g->link = PEEK(sysmon.inbox);
    while (!atomic_compare_exchange_weak(&sysmon.inbox, &g->link, g)) {
    }
    sysmon_hurry();
}

void sysmon_run(void (*job)(void *), void *arg)
{
    lock_take(&sysmon.job_lock);
    sysmon.job_arg = arg;
    atomic_store(&sysmon.job, job);
    note_wake(&sched.sysmon->note);
    note_sleep(&sysmon.job_done, FOREVER);
    lock_drop(&sysmon.job_lock);
}

M *sysmon_m(void)
{
    return sched.sysmon;
}
