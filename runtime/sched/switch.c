/* Switching, and the ways in which a G starts, gives way and ends. */
#include "runtime/sched/switch.h"

#include "runtime/mechanism/cpu_time.h"
#include "runtime/mechanism/procs.h"
#include "runtime/mechanism/trace.h"
#include "runtime/sched/balance.h"
#include "runtime/sched/delay.h"
#include "runtime/sched/find.h"
#include "runtime/sched/home.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/pace.h"
#include "runtime/sched/park.h"
#include "runtime/sched/ready.h"
#include "runtime/sched/sysmon.h"

static Context *execute(M *m, G *g)
{
    P *p = m->p;
    CHAOS_INVARIANT(!PEEK(g->m) && !g_is_parked(g) && !m->spinning);
    CHAOS_INVARIANT(p ? PEEK(p->m) == m && !PEEK(p->claimant) && !PEEK(m->outside)
                      : m->kind == M_HOME || PEEK(m->outside));
    /* The Gs that stay on the queue must not depend on this one giving way. */
    if (p && UNLIKELY(!PEEK(p->is_brisk)) && !runq_is_empty(&p->queue) && !sysmon_is_ticking())
        idle_wake_p(p->group);
    POKE(g->m, m);
    POKE(m->cpu.context, &g->context);
    POKE(m->run.number, PEEK(m->run.number) + 1);
    COUNT(m, switches);
    if (UNLIKELY(g->delay_weight))
        delay_end(m, g);
    if (UNLIKELY(PEEK(g->metered)))
        cpu_time_switch_in(g);
    if (LIKELY(p)) {
        g->last_p = (uint8_t)p->id;
        pace_event(p);
        if (trace_is_on())
            trace_run_begin(p, g);
        p_unclaim(m);
    }
    /* kick_g must see the G here, or the G its attention. On a brisk P, sysmon kicks again. */
    if (UNLIKELY(!p || !PEEK(p->is_brisk)))
        atomic_thread_fence(memory_order_seq_cst);
    return &g->context;
}

static COLD Context *execute_at_home(M *m, G *g)
{
    g = g ? g : home_await_g(m);
    run_restart(m, clock_now());
    return execute(m, g);
}

static Context *choose(M *m, G *g)
{
    if (UNLIKELY(m->kind == M_HOME))
        return execute_at_home(m, g);
    for (;; g = NULL) {
        if (!g)
            g = find_runnable(m);
        /* Another thread sets `home`, and then pins. */
        if (LIKELY(!atomic_load(&g->pins)) || g->is_away)
            return execute(m, g);
        if (!m->p)
            outside_leave(m, STOP_HOME);
        home_send(g);
    }
}

void sched_run_outside(M *m, G *g, Outside outside)
{
    outside_enter(m, g, outside);
    if (outside == OUTSIDE_STALLED || policy_is_overfull(m->group))
        sysmon_keep_dozing();
}

static FLATTEN Context *commit_and_choose(void *commit)
{
    M *m = m_current();
    G *g = g_current();
    if (UNLIKELY(g->is_meter_running))
        cpu_time_switch_out(g);
    POKE(g->m, NULL);
    POKE(m->cpu.context, &m->idle);
    G *next = ((G * (*)(M *, G *)) commit)(m, g);
    if (UNLIKELY(!m->p) && next && m->kind == M_WORKER)
        sched_run_outside(m, next, OUTSIDE_RUNNING);
    return choose(m, next);
}

void sched_end_run(M *m, G *g, Stop why)
{
    P *p = p_claim(m);
    if (UNLIKELY(!p || !PEEK(p->is_brisk)))
        pace_end_run(m, g);
    if (UNLIKELY(!p) && m->kind == M_WORKER)
        outside_leave(m, why);
    if (trace_is_on() && p)
        trace_run_end(p, why);
}

void sched_switch(G *(*commit)(M *, G *), Stop why)
{
    sched_end_run(m_current(), g_current(), why);
    arch_switch(commit_and_choose, commit);
}

static Context *choose_first(void *m)
{
    run_restart(m, clock_now());
    return choose(m, NULL);
}

void sched_run(M *m)
{
    arch_switch(choose_first, m);
    __builtin_unreachable();
}

/* Until it has shown otherwise, a G is taken to be like the one that made it. */
void g_start(G *g)
{
    M *m = m_current();
    G *maker = g_current();
    Nanos run = m->p && PEEK(m->p->is_brisk) ? 0 : clock_now() - PEEK(m->run.start);
    g->usage = nanos_max(maker->usage, nanos_min(maker->burst + run, LONG_RUN));
    g->last_p = maker->last_p;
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

G *commit_requeue(M *m, G *g)
{
    (void)m;
    ready_last(g);
    return NULL;
}

/* Behind the others on the P, however light it is. */
static void requeue_last(M *m, G *g)
{
    P *p = m->p;
    unsigned weight = delay_draw(m, p);
    if (weight)
        delay_begin(g, weight);
    ready_quietly(p, g);
    if (!PEEK(p->is_brisk))
        idle_wake_p(p->group);
}

static G *commit_yield(M *m, G *g)
{
    P *p = m->p;
    G *other = p ? find_other(m) : NULL;
    policy_note_yield(g);
    if (!p && m->kind == M_WORKER && (policy_is_strict() || PEEK(sched.heavy.count))) {
        ready_heavy(g);
        return NULL;
    }
    /* Gs outside the Ps get their turn from the kernel, once in each round of the P's queue. */
    bool is_round_over = p && ++p->pace.yields > runq_length(&p->queue);
    if (is_round_over)
        p->pace.yields = 0;
    m->owes_yield = !other || (is_round_over && outside_count_running(m->group));
    if (!other)
        return g;
    requeue_last(m, g);
    return other;
}

static bool has_none_to_yield_to(M *m, P *p)
{
    Group *group = m->group;
    if (PEEK(sched.heavy.count))
        return false;
    if (!p)
        return PEEK(m->outside) == OUTSIDE_RUNNING && !policy_is_strict();
    return runq_is_empty(&p->queue) && !idle_has_work_for_p(group) && !balance_crowded(group) &&
           !idle_is_unwatched(group);
}

/* Only begins a new run, if a switch would come straight back. A wrong guess lasts until the next
 * yield, and no queued G depends on one. A trace shows every yield as a switch. */
static bool yield_in_place(M *m)
{
    if (!has_none_to_yield_to(m, m->p) || trace_is_on())
        return false;
    p_enter(m);
    pace_end_run(m, g_current());
    policy_note_yield(g_current());
    POKE(m->run.number, PEEK(m->run.number) + 1);
    p_leave(m);
    return m->owes_yield = true;
}

/* Not on the M's own stack, where its P could not be taken for as long as others ran. */
void g_yield(void)
{
    if (!yield_in_place(m_current()))
        sched_switch(commit_yield, STOP_YIELD);
    M *m = m_current();
    if (m->owes_yield) {
        m->owes_yield = false;
        SYS(sched_yield, 0);
    }
}

static G *commit_preempt(M *m, G *g)
{
    COUNT(m, preemptions);
    if (policy_is_heavy(g)) {
        if (m->p)
            m->p->pace.heavy_served_at = PEEK(m->run.start);
        ready_heavy(g);
    } else if (m->p) {
        requeue_last(m, g);
    } else {
        ready_last(g);
    }
    return NULL;
}

void g_preempted(void)
{
    if (m_current()->kind == M_WORKER)
        sched_switch(commit_preempt, STOP_PREEMPT);
}
