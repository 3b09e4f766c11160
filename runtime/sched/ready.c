#include "runtime/sched/ready.h"

#include "runtime/sched/idle.h"
#include "runtime/sched/pace.h"

void ready_global(GList *list)
{
    if (!list->first)
        return;
    lock_take(&sched.lock);
    glist_append(&sched.global, list);
    lock_drop(&sched.lock);
    idle_wake_p();
}

COLD void ready_one_global(G *g)
{
    GList list = {0};
    glist_push(&list, g);
    ready_global(&list);
}

void ready_quietly(P *p, G *g)
{
    GList overflow = {0};
    runq_push(&p->queue, g, &overflow);
    if (UNLIKELY(overflow.first))
        ready_global(&overflow);
}

/* Between Gs, this M is about to run one of the queue itself. */
static void share(M *m, P *p)
{
    uint32_t queued = runq_length(&p->queue);
    bool has_next = PEEK(p->queue.next);
    if (m_running(m) ? queued || !PEEK(p->keeps_next) : pace_is_backlog(p, queued + has_next))
        idle_wake_p();
}

static bool may_share(P *p)
{
    return !PEEK(p->keeps_queue) && sched.config.procs > 1;
}

void ready_next(G *g)
{
    M *m = m_current();
    P *p = m->p;
    if (UNLIKELY(!p) || chaos_chance(32)) {
        ready_one_global(g);
        return;
    }
    if (g->last_p != (uint8_t)p->id)
        pace_conflict(p);
    arch_context_prefetch(&g->context);
    G *displaced = runq_swap_next(&p->queue, g);
    if (displaced)
        ready_quietly(p, displaced);
    pace_event(p);
    if (may_share(p)) {
        share(m, p);
        if (m_running(m))
            pace_next_put(p);
    }
}

void ready_last(G *g)
{
    M *m = m_current();
    P *p = m->p;
    if (UNLIKELY(!p) || chaos_chance(32)) {
        ready_one_global(g);
        return;
    }
    ready_quietly(p, g);
    pace_event(p);
    if (may_share(p))
        share(m, p);
}

void g_ready_all(GList *list)
{
    pace_note_released(PEEK(list->count));
    if (list->first && list->first == list->last)
        ready_next(glist_pop(list));
    else if (list->first)
        ready_all(list);
}

void ready_all(GList *list)
{
    M *m = m_current();
    P *p = m->p;
    if (!p || !list->first) {
        ready_global(list);
        return;
    }
    G *g = glist_pop(list);
    if (PEEK(p->queue.next))
        ready_quietly(p, g);
    else
        runq_swap_next(&p->queue, g);
    while ((g = glist_pop(list)))
        ready_quietly(p, g);
    if (may_share(p))
        share(m, p);
}
