/* A G that is queued must never depend on a running G giving way. So whoever queues one sees to it
 * that an M is coming for it or that sysmon is ticking. A running G leaves its P before it wakes an
 * M, since the kernel may run that M in its place. */
#include "runtime/sched/ready.h"

#include "runtime/mechanism/cpu_time.h"
#include "runtime/mechanism/procs.h"
#include "runtime/sched/balance.h"
#include "runtime/sched/delay.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/pace.h"
#include "runtime/sched/sysmon.h"

static void push_shared(GList *queue, Lock *lock, GList *list)
{
    lock_take(lock);
    glist_append(queue, list);
    lock_drop(lock);
}

void ready_in(Group *group, GList *list)
{
    push_shared(&group->shared, &group->lock, list);
    idle_wake_p(group);
}

static GList only(G *g)
{
    GList list = {0};
    glist_push(&list, g);
    return list;
}

void ready_quietly(P *p, G *g)
{
    GList overflow = {0};
    runq_push(&p->queue, g, &overflow);
    if (UNLIKELY(overflow.first))
        ready_in(p->group, &overflow);
}

uint32_t ready_admit(P *p, Group *group, unsigned parts)
{
    if (!PEEK(group->shared.count))
        return 0;
    GList taken = {0};
    uint32_t queued = runq_length(&p->queue),
             room = queued < RUNQ_SLOTS / 2 ? RUNQ_SLOTS / 2 - queued : 1;
    lock_take(&group->lock);
    uint32_t share = PEEK(group->shared.count) / (parts ? parts : 1) + 1;
    for (uint32_t i = 0; i < share && i < room && group->shared.first; i++)
        glist_push(&taken, glist_pop(&group->shared));
    lock_drop(&group->lock);
    for (G *g; (g = glist_pop(&taken));)
        ready_quietly(p, g);
    return share;
}

void ready_heavy(G *g)
{
    Group *group = group_of(g);
    GList list = only(g);
    delay_begin(g, 1);
    push_shared(&sched.heavy, &sched.heavy_lock, &list);
    if (policy_is_strict()) {
        if (!idle_wake_spinner(group))
            balance_wake_helper(group);
    } else if (!policy_has_room_for_heavy(group)) {
        FOR_EACH_GROUP (other)
            if (other != group && idle_fill_outside(other))
                break;
    }
    sysmon_keep_dozing();
}

/* A signal would not move an M that is off its processor, and would undo the page fault that it may
 * be waiting in. Such an M loses its P instead. */
static void preempt_longest_run(Group *group)
{
    P *victim = NULL;
    Nanos earliest = FOREVER;
    FOR_EACH_P (p, group) {
        M *m = PEEK(p->m);
        if (m && m_running(m) && PEEK(m->run.start) < earliest) {
            earliest = PEEK(m->run.start);
            victim = p;
        }
    }
    M *m = victim ? PEEK(victim->m) : NULL;
    G *g = m ? m_running(m) : NULL;
    if (!g)
        return;
    if (m_is_on_processor(m))
        kick_g(g, ATTENTION_PREEMPT);
    else if (p_take_from(victim, m, OUTSIDE_STALLED))
        idle_hand_off(victim);
}

/* `is_served`: the caller's own M is about to look for work in this group. */
static COLD void ready_light(Group *group, GList *list, bool is_served)
{
    policy_count_light(group, PEEK(list->count));
    push_shared(&group->light, &group->lock, list);
    if (idle_wake_spinner(group) && (PEEK(group->idle_p_count) || policy_spinner_will_do(group)))
        return;
    if (!is_served && !(balance_roomy(group) && balance_ask(group))) {
        if (idle_fill_outside(group))
            return;
        /* A home's seccomp filter may forbid a look at another M's clock. */
        if (policy_is_strict() && m_current()->kind != M_HOME)
            preempt_longest_run(group);
    }
    if (!is_served || m_running(m_current()) || PEEK(group->light.count) > 1)
        sysmon_rouse();
}

static bool is_light(const G *g, P *p)
{
    return !policy_has_spare_p(p->group) && policy_is_light(g, p);
}

/* Each goes back to the group where it last ran. */
static COLD void ready_without_p(M *m, GList *list)
{
    while (list->first) {
        Group *last = group_of(list->first), *group = group_if_live(last);
        GList light = {0}, rest = {0};
        for (G *g; list->first && group_of(list->first) == last && (g = glist_pop(list));)
            glist_push(is_light(g, &sched.ps[g->last_p]) ? &light : &rest, g);
        if (rest.first)
            ready_in(group, &rest);
        if (light.first)
            ready_light(group, &light,
                        m->kind == M_WORKER && m->group == group && !m_running(m) &&
                            (m->p || policy_has_room_for_light(group)));
    }
}

static void put_next(P *p, G *g)
{
    if (UNLIKELY(g->last_p != p->id)) {
        p->pace.conflicts++;
        p->pace.rival = &sched.ps[g->last_p];
    }
    arch_context_prefetch(&g->context);
    G *displaced = runq_swap_next(&p->queue, g);
    if (displaced)
        ready_quietly(p, displaced);
}

typedef enum Position { AT_BACK, NEXT_IF_FREE, NEXT } Position;

static void put(P *p, G *g, Position position)
{
    if (position == NEXT || (position == NEXT_IF_FREE && !PEEK(p->queue.next)))
        put_next(p, g);
    else
        ready_quietly(p, g);
}

/* For a P that is not brisk. Leaves it. */
static __attribute__((noinline)) void put_and_share(M *m, P *p, GList *list, Position position)
{
    GList light = {0}, foreign = {0};
    bool is_running = m_running(m), is_queued = false;
    bool is_about_to_switch = !is_running || (position == NEXT && PEEK(p->keeps_next));
    for (G *g; (g = glist_pop(list));) {
        /* A G that wakes one and then parks at once needs no help, however long it has run. Until
         * that is known it keeps the other here, or a pair in two groups would never meet. */
        bool is_alone = runq_is_empty(&p->queue) && !list->first;
        bool needs_no_help = is_alone && is_about_to_switch;
        if (!is_alone && group_of(g) != p->group && policy_has_spare_p(group_of(g))) {
            glist_push(&foreign, g);
        } else if (!needs_no_help && is_light(g, p)) {
            glist_push(&light, g);
        } else {
            put(p, g, position);
            is_queued = true;
        }
    }
    bool wants_help = is_queued && policy_wants_help(p, is_running);
    if (is_queued && is_running && position == NEXT)
        pace_next_put(p);
    pace_event(p);
    p_leave(m);
    if (foreign.first)
        ready_without_p(m, &foreign);
    if (light.first)
        ready_light(p->group, &light, is_about_to_switch);
    if (wants_help || (is_queued && is_running && !sysmon_is_ticking()))
        idle_wake_p(p->group);
}

static __attribute__((noinline)) void ready_list(M *m, P *p, GList *list, Position position)
{
    unsigned weight = delay_draw(m, p ? p : &sched.ps[list->first->last_p]);
    if (weight)
        delay_begin_all(list, weight);
    if (!p || chaos_chance(32)) {
        p_leave(m);
        ready_without_p(m, list);
    } else if (!PEEK(p->is_brisk)) {
        put_and_share(m, p, list, position);
    } else {
        for (G *g; (g = glist_pop(list));)
            put(p, g, position);
        pace_event(p);
        p_leave(m);
    }
}

static inline void ready_one(G *g, Position position)
{
    M *m = m_current();
    P *p = p_enter(m);
    if (LIKELY(p && PEEK(p->is_brisk))) {
        if (m_draws(m, DELAY_BRISK_WEIGHT))
            delay_begin(g, DELAY_BRISK_WEIGHT);
        put(p, g, position);
        pace_event(p);
        p_leave(m);
    } else {
        GList list = only(g);
        ready_list(m, p, &list, position);
    }
}

void ready_next(G *g)
{
    ready_one(g, NEXT);
}

void ready_last(G *g)
{
    ready_one(g, AT_BACK);
}

void ready_all(GList *list)
{
    M *m = m_current();
    if (list->first)
        ready_list(m, p_enter(m), list, NEXT_IF_FREE);
}

void g_ready_all(GList *list)
{
    if (list->first && list->first == list->last)
        ready_next(glist_pop(list));
    else
        ready_all(list);
}
