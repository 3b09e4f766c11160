/* Switching, and the ways in which a G starts, gives way and ends. */
#include "runtime/sched/switch.h"

#include "runtime/sched/cpu_time.h"
#include "runtime/sched/find.h"
#include "runtime/sched/home.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/pace.h"
#include "runtime/sched/park.h"
#include "runtime/sched/ready.h"
#include "runtime/sched/trace.h"
#include "runtime/sched/watch.h"

static Context *execute(M *m, G *g)
{
    CHAOS_INVARIANT(!PEEK(g->m) && !g_is_parked(g) && !m->spinning);
    CHAOS_INVARIANT(m->kind == M_HOME ? !m->p : m->p && PEEK(m->p->m) == m && !PEEK(m->p->call));
    POKE(g->m, m);
    POKE(m->cpu.context, &g->context);
    if (UNLIKELY(PEEK(g->metered)))
        cpu_time_switch_in(g);
    if (LIKELY(m->p)) {
        g->last_p = (uint8_t)m->p->id;
        COUNT_ON(m->p, switches);
        pace_event(m->p);
    }
    return &g->context;
}

/* Sysmon does not watch homes, so kick_g must see the G here or the G must see its attention. */
static COLD Context *execute_at_home(M *m, G *g)
{
    Context *context = execute(m, g ? g : home_await_g(m));
    atomic_thread_fence(memory_order_seq_cst);
    return context;
}

static Context *choose(M *m, G *g)
{
    if (UNLIKELY(m->kind == M_HOME))
        return execute_at_home(m, g);
    for (;; g = NULL) {
        if (!g)
            g = find_runnable(m);
        if (LIKELY(!atomic_load(&g->pins))) /* Another thread sets `home`, and then pins. */
            return execute(m, g);
        home_send(g);
    }
}

static Context *commit_and_choose(void *commit)
{
    M *m = m_current();
    G *g = g_current();
    if (UNLIKELY(g->is_meter_running))
        cpu_time_switch_out(g);
    POKE(g->m, NULL);
    POKE(m->cpu.context, &m->idle);
    return choose(m, ((G * (*)(M *, G *)) commit)(m, g));
}

static Context *note_run(M *m, Context *chosen)
{
    if (trace_is_on() && m->p)
        trace_run_begin(m->p, (G *)chosen);
    return chosen;
}

static Context *commit_and_choose_traced(void *commit)
{
    return note_run(m_current(), commit_and_choose(commit));
}

/* Both ends of a run are traced from here, so that an untraced switch pays for one branch. */
static COLD void switch_traced(G *(*commit)(M *, G *), Stop why)
{
    if (m_current()->p)
        trace_run_end(m_current()->p, why);
    arch_switch(commit_and_choose_traced, commit);
}

void sched_switch(G *(*commit)(M *, G *), Stop why)
{
    if (trace_is_on())
        switch_traced(commit, why);
    else
        arch_switch(commit_and_choose, commit);
}

static Context *choose_first(void *m)
{
    return note_run(m, choose(m, NULL));
}

void sched_run(M *m)
{
    arch_switch(choose_first, m);
    __builtin_unreachable();
}

void g_start(G *g)
{
    if (PEEK(g->pins))
        home_send(g);
    else
        ready_last(g);
}

static G *commit_exit(M *m, G *g)
{
    (void)m;
    sched.config.reap(g);
    if (UNLIKELY(PEEK(g->home)))
        home_vacate(g);
    g_free(g);
    return NULL;
}

void g_exit(void)
{
    sched_switch(commit_exit, STOP_EXIT);
    __builtin_unreachable();
}

static G *commit_requeue(M *m, G *g)
{
    (void)m;
    ready_last(g);
    return NULL;
}

static G *commit_yield(M *m, G *g)
{
    if (m->p && find_other(m))
        return commit_requeue(m, g);
    SYS(sched_yield, 0);
    return g;
}

void g_yield(void)
{
    sched_switch(commit_yield, STOP_YIELD);
}

static G *commit_preempt(M *m, G *g)
{
    P *p = m->p;
    COUNT_ON(p, preemptions);
    /* What waits in `next` has had none of this slice, so it keeps its place. */
    p->requests &= ~REQUEST_NEW_SLICE;
    p->requests |= REQUEST_TIMERS;
    POKE(p->slices, PEEK(p->slices) + 1);
    if (!watch_is_expired(g) || pace_is_solo(p, clock_now()))
        return commit_requeue(m, g);
    lock_take(&sched.lock);
    glist_push(&sched.expired, g);
    lock_drop(&sched.lock);
    /* The expired have just had a turn, however long it was. */
    POKE(p->expired_served_at, clock_now());
    p->requests &= ~REQUEST_EXPIRED;
    idle_wake_p();
    return NULL;
}

void g_preempted(void)
{
    if (m_current()->p)
        sched_switch(commit_preempt, STOP_PREEMPT);
}
