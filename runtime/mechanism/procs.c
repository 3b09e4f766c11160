#include "runtime/mechanism/procs.h"

#include "runtime/mechanism/trace.h"

PER_RUN Sched sched;

static void link_m(M **list, M *m)
{
    m->next = *list;
    m->link_to = list;
    if (m->next)
        m->next->link_to = &m->next;
    *list = m;
}

static void unlink_m(M *m)
{
    *m->link_to = m->next;
    if (m->next)
        m->next->link_to = m->link_to;
}

static void add(_Atomic uint32_t *count, int change)
{
    POKE(*count, PEEK(*count) + change);
}

P *idle_p_pop(void)
{
    P *p = sched.idle_ps;
    if (p) {
        sched.idle_ps = p->idle_link;
        add(&sched.idle_p_count, -1);
    }
    return p;
}

void idle_p_push(P *p)
{
    POKE(p->m, NULL);
    p->pace.fruitful_polls = 0;
    if ((p->is_retired = p->id >= PEEK(sched.procs)))
        return;
    p->idle_link = sched.idle_ps;
    sched.idle_ps = p;
    sched.idle_p_count++; /* The fence that idle.c relies on. */
}

void idle_m_push(M *m)
{
    link_m(&sched.idle_ms, m);
    m->is_asleep = true;
    add(&sched.idle_m_count, 1);
}

void idle_m_remove(M *m)
{
    unlink_m(m);
    m->is_asleep = false;
    add(&sched.idle_m_count, -1);
}

M *idle_m_pop(void)
{
    M *m = sched.idle_ms;
    if (m)
        idle_m_remove(m);
    return m;
}

void outside_set(M *m, G *g, Outside outside, Stop why)
{
    Outside old = PEEK(m->outside);
    if (old)
        add(&sched.outside_counts[old], -1);
    if (outside)
        add(&sched.outside_counts[outside], 1);
    POKE(m->outside, outside);
    if (outside && !old) {
        link_m(&sched.outside_ms, m);
        if (trace_is_on())
            trace_outside_begin(m, g);
    } else if (old && !outside) {
        unlink_m(m);
        if (trace_is_on())
            trace_outside_end(m, why);
    }
}

void outside_enter(M *m, G *g, Outside outside)
{
    lock_take(&sched.lock);
    outside_set(m, g, outside, STOP_NOT_YET);
    lock_drop(&sched.lock);
}

/* Always under the lock, since sysmon may be about to put back what it has just changed. */
void outside_leave(M *m, Stop why)
{
    lock_take(&sched.lock);
    outside_set(m, NULL, NOT_OUTSIDE, why);
    lock_drop(&sched.lock);
}

/* An M in a call does not count. This looks for the call after the change, and call_leave looks for
 * the change after the call, so a G never runs on uncounted. */
static void uncount_if_in_call(M *m, G *g)
{
    outside_set(m, g, NOT_OUTSIDE, STOP_HANDOFF);
    atomic_thread_fence(memory_order_seq_cst);
    if (!PEEK(m->in_call))
        outside_set(m, g, OUTSIDE_RUNNING, STOP_NOT_YET);
}

void outside_reclassify(M *m, uint32_t run, Outside outside)
{
    lock_take(&sched.lock);
    bool is_same_run = PEEK(m->outside) && PEEK(m->run.number) == run;
    if (is_same_run && outside)
        outside_set(m, NULL, outside, STOP_NOT_YET);
    else if (is_same_run)
        uncount_if_in_call(m, m->outside_g);
    lock_drop(&sched.lock);
}

/* The taker holds the lock until it has filed the M, so wait for that. */
COLD void p_note_loss(M *m)
{
    lock_take(&sched.lock);
    m->p = NULL;
    lock_drop(&sched.lock);
}

bool p_take_from(P *p, M *m, Outside outside)
{
    void *claimant = m;
    lock_take(&sched.lock);
    bool is_taken = atomic_compare_exchange_strong(&p->claimant, &claimant, NULL);
    chaos_window();
    if (is_taken) {
        POKE(p->m, NULL);
        if (trace_is_on())
            trace_run_end(p, outside ? STOP_PREEMPT : STOP_HANDOFF);
        if (outside)
            outside_set(m, m_running(m), outside, STOP_NOT_YET);
        else
            uncount_if_in_call(m, m_running(m));
    }
    lock_drop(&sched.lock);
    return is_taken;
}

void p_give(P *p, M *m)
{
    CHAOS_INVARIANT(!m->p && !PEEK(p->claimant));
    m->p = p;
    POKE(p->m, m);
}

bool p_take_idle(M *m)
{
    if (!atomic_load(&sched.idle_p_count))
        return false;
    lock_take(&sched.lock);
    P *p = idle_p_pop();
    if (p)
        outside_set(m, NULL, NOT_OUTSIDE, STOP_HANDOFF);
    lock_drop(&sched.lock);
    if (p)
        p_give(p, m);
    return p;
}

void procs_resize(unsigned procs)
{
    lock_take(&sched.lock);
    for (unsigned id = PEEK(sched.p_count); id < procs; id++) {
        sched.ps[id].id = id;
        sched.ps[id].is_retired = true;
        timers_init(&sched.ps[id].timers);
        sched.p_count = id + 1;
    }
    sched.procs = procs;
    for (P *p; (p = idle_p_pop());)
        p->is_retired = true;
    for (unsigned id = PEEK(sched.p_count); id-- > 0;)
        if (sched.ps[id].is_retired)
            idle_p_push(&sched.ps[id]);
    lock_drop(&sched.lock);
}
