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

/* The groups take `group_size` ids each, in turn. They go round again only in a process that has
 * more Ps than it had processors at the start. */
static unsigned id_of(const Group *group, unsigned rank)
{
    unsigned size = sched.group_size;
    return (rank / size * sched.group_count + group->id) * size + rank % size;
}

static unsigned share_of(const Group *group, unsigned total)
{
    unsigned size = sched.group_size, round = size * sched.group_count;
    Nanos rest = (Nanos)(total % round) - (Nanos)group->id * size;
    return total / round * size + (unsigned)nanos_max(0, nanos_min(rest, size));
}

static COLD P *make_p(Group *group)
{
    unsigned id = id_of(group, group->made);
    P *p = &sched.ps[id];
    p->id = id;
    p->rank = group->made++;
    p->group = group;
    p->older = PEEK(group->newest);
    timers_init(&p->timers);
    group->newest = p;
    return p;
}

P *idle_p_pop(Group *group)
{
    P *p = group->idle_ps;
    if (!PEEK(group->idle_p_count))
        return NULL;
    add(&group->idle_p_count, -1);
    if (!p)
        return make_p(group);
    group->idle_ps = p->idle_link;
    return p;
}

void idle_p_push(P *p)
{
    Group *group = p->group;
    POKE(p->m, NULL);
    p->pace.fruitful_polls = 0;
    if ((p->is_retired = p_is_surplus(p)))
        return;
    p->idle_link = group->idle_ps;
    group->idle_ps = p;
    group->idle_p_count++; /* The fence that idle.c relies on. */
    group_mark(&sched.roomy, group);
}

void idle_m_push(M *m)
{
    link_m(&m->group->idle_ms, m);
    m->is_asleep = true;
    add(&m->group->idle_m_count, 1);
}

void idle_m_remove(M *m)
{
    unlink_m(m);
    m->is_asleep = false;
    add(&m->group->idle_m_count, -1);
}

M *idle_m_pop(Group *group)
{
    M *m = group->idle_ms;
    if (m)
        idle_m_remove(m);
    return m;
}

void outside_set(M *m, G *g, Outside outside, Stop why)
{
    Outside old = PEEK(m->outside);
    if (old)
        add(&m->group->outside_counts[old], -1);
    if (outside)
        add(&m->group->outside_counts[outside], 1);
    POKE(m->outside, outside);
    if (outside && !old) {
        link_m(&m->group->outside_ms, m);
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
    lock_take(&m->group->lock);
    outside_set(m, g, outside, STOP_NOT_YET);
    lock_drop(&m->group->lock);
}

/* Always under the lock, since sysmon may be about to put back what it has just changed. */
void outside_leave(M *m, Stop why)
{
    lock_take(&m->group->lock);
    outside_set(m, NULL, NOT_OUTSIDE, why);
    lock_drop(&m->group->lock);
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
    Group *group = m->group; /* Once, since the M may be reused meanwhile. */
    lock_take(&group->lock);
    bool is_same_run = m->group == group && PEEK(m->outside) && PEEK(m->run.number) == run;
    if (is_same_run && outside)
        outside_set(m, NULL, outside, STOP_NOT_YET);
    else if (is_same_run)
        uncount_if_in_call(m, m->outside_g);
    lock_drop(&group->lock);
}

/* The taker holds the lock until it has filed the M, so wait for that. */
COLD void p_note_loss(M *m)
{
    lock_take(&m->group->lock);
    m->p = NULL;
    lock_drop(&m->group->lock);
}

bool p_take_from(P *p, M *m, Outside outside)
{
    void *claimant = m;
    lock_take(&p->group->lock);
    bool is_taken = atomic_compare_exchange_strong(&p->claimant, &claimant, NULL);
    chaos_window();
    if (is_taken) {
        POKE(p->m, NULL);
        if (outside)
            COUNT(m_current(), preemptions);
        else
            COUNT(m_current(), handoffs);
        if (trace_is_on())
            trace_run_end(p, outside ? STOP_PREEMPT : STOP_HANDOFF);
        if (outside)
            outside_set(m, m_running(m), outside, STOP_NOT_YET);
        else
            uncount_if_in_call(m, m_running(m));
    }
    lock_drop(&p->group->lock);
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
    if (!atomic_load(&m->group->idle_p_count))
        return false;
    lock_take(&m->group->lock);
    P *p = idle_p_pop(m->group);
    if (p)
        outside_set(m, NULL, NOT_OUTSIDE, STOP_HANDOFF);
    lock_drop(&m->group->lock);
    if (p)
        p_give(p, m);
    return p;
}

bool procs_init(unsigned group_count, unsigned group_size)
{
    sched.ps = run_pages_map(MAX_PS * sizeof(P));
    sched.groups = run_pages_map(group_count * sizeof(Group));
    if (!sched.ps || !sched.groups)
        return false;
    sched.group_count = group_count;
    sched.group_size = group_size;
    FOR_EACH_GROUP (group) {
        group->id = group - sched.groups;
        group->alarm = FOREVER;
        make_p(group)->is_retired = true; /* A G outside the Ps needs one for its timers. */
    }
    return true;
}

static void resize_group(Group *group)
{
    unsigned procs = share_of(group, sched.procs);
    lock_take(&group->lock);
    group->procs = procs;
    group->processors = share_of(group, sched.processors);
    for (; group->idle_ps; group->idle_ps = group->idle_ps->idle_link)
        group->idle_ps->is_retired = true;
    group->idle_p_count = procs > group->made ? procs - group->made : 0;
    FOR_EACH_P (p, group)
        if (p->is_retired)
            idle_p_push(p);
    group_mark(&sched.roomy, group);
    lock_drop(&group->lock);
}

void procs_resize(unsigned procs, unsigned processors)
{
    if (procs > sched.p_count)
        sched.p_count = procs;
    sched.procs = procs;
    sched.processors = processors;
    FOR_EACH_GROUP (group)
        resize_group(group);
}
