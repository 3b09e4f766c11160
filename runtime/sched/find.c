#include "runtime/sched/find.h"

#include "runtime/mechanism/alarm.h"
#include "runtime/mechanism/cpu_time.h"
#include "runtime/mechanism/kick.h"
#include "runtime/mechanism/location.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/netpoll.h"
#include "runtime/sched/pace.h"
#include "runtime/sched/park.h"
#include "runtime/sched/ready.h"
#include "runtime/sched/rest.h"
#include "runtime/sched/steal.h"
#include "runtime/sched/sysmon.h"

static void run_timers(P *of, Nanos now)
{
    if (UNLIKELY(alarm_latest(PEEK(of->timers.earliest)) <= now)) {
        GList woken = {0};
        park_wake_due(&of->timers, now, &woken);
        ready_all(&woken);
    }
}

static void poll_network(P *p, Nanos now)
{
    GList woken = {0};
    if (!netpoll_is_armed(p->group))
        return;
    netpoll_check(p->group, NETPOLL_BATCH, &woken);
    POKE(p->polled_at, now);
    if (!woken.first)
        return;
    ready_all(&woken);
    p->pace.fruitful_polls++;
    if (policy_polls_for_itself(p)) {
        if (now - PEEK(p->group->self_polled_at) > SHORT_RUN)
            POKE(p->group->self_polled_at, now);
        kick_watchers(p->group);
    }
}

/* As in `found`: this M may not run out of work again. */
static G *take_shared(P *p, GList *queue, Lock *lock)
{
    G *g = ready_take(queue, lock);
    if (g && idle_is_unwatched(p->group))
        sysmon_rouse();
    return g;
}

static G *take_light(P *p)
{
    return take_shared(p, &p->group->light, &p->group->lock);
}

static G *take_heavy(P *p, Nanos now)
{
    G *g = policy_heavy_needs_p(now) ? take_shared(p, &sched.heavy, &sched.heavy_lock) : NULL;
    if (g)
        p->pace.heavy_served_at = now;
    return g;
}

static G *take_heavy_if_due(P *p, Nanos now)
{
    return now - p->pace.heavy_served_at >= SLICE ? take_heavy(p, now) : NULL;
}

static void admit_shared(P *p)
{
    if (ready_admit(p, p->group, PEEK(p->group->procs)) > 1)
        idle_wake_p(p->group);
}

static G *pop_local(P *p)
{
    G *g = runq_pop(&p->queue), *following = runq_peek(&p->queue, 0);
    if (following)
        arch_context_prefetch(&following->context);
    return g;
}

static G *take_local(P *p)
{
    G *g = runq_take_next(&p->queue);
    return g ? g : pop_local(p);
}

/* Gs that wake each other through `next` share one turn. When it ends they go to the back, since
 * they may be waiting for a G that is there. */
static G *begin_turn(P *p, Nanos now)
{
    G *g;
    p->pace.turn_start = now;
    admit_shared(p);
    if (runq_length(&p->queue) && (g = runq_take_next(&p->queue))) {
        ready_quietly(p, g);
        p->pace.next_since = 0;
    }
    return take_heavy_if_due(p, now);
}

/* The run clock has just been restarted, so it gives the time. */
static __attribute__((noinline)) G *take_in_order(M *m, P *p)
{
    Nanos now = PEEK(m->run.start);
    G *g;
    if (p->pace.next_since && PEEK(p->queue.next))
        pace_next_taken(p, now);
    run_timers(p, now);
    if ((g = take_light(p)) || (now - p->pace.turn_start >= SHORT_RUN && (g = begin_turn(p, now))))
        return g;
    return take_local(p);
}

/* Looks everywhere but at other Ps' queues. */
static G *take_any(M *m, P *p)
{
    Nanos now = clock_now();
    G *g;
    run_restart(m, now);
    p->pace.turn_start = now;
    admit_shared(p);
    /* This begins a turn too. A P that often comes here would otherwise never finish one. */
    if ((g = take_in_order(m, p)) || (g = take_heavy_if_due(p, now)))
        return g;
    poll_network(p, now);
    if (alarm_time(p->group) <= now)
        FOR_EACH_P (other, p->group)
            run_timers(other, now);
    return (g = take_light(p)) ? g : take_local(p);
}

static G *steal(M *m)
{
    if (PEEK(sched.p_count) == 1 || !idle_start_spinning(m))
        return NULL;
    /* Heavy Gs have a better use for the processor. */
    return PEEK(sched.heavy.count) ? steal_once(m) : steal_spin(m);
}

/* An M that starts a run will not watch, so sysmon must see to it that another does. */
static G *found(M *m, G *g)
{
    if (m->spinning)
        idle_stop_spinning(m);
    if (idle_is_unwatched(m->group))
        sysmon_rouse();
    Nanos now = clock_now();
    /* It may have slept, and woken elsewhere. */
    if (sched.config.locate && m->p && now - m->p->located_at >= LONG_RUN) {
        m->p->located_at = now;
        location_note(m->p);
    }
    run_restart(m, now);
    return g;
}

static __attribute__((noinline)) G *search(M *m)
{
    for (;;) {
        P *p = m->p;
        G *g;
        if ((p &&
             ((g = take_any(m, p)) || (g = steal(m)) || (g = take_heavy(p, PEEK(m->run.start))))) ||
            (g = rest_until_needed(m)))
            return found(m, g);
    }
}

/* A brisk P's turn ends with its window. */
static inline G *take_queued(M *m, P *p)
{
    return LIKELY(PEEK(p->is_brisk) && p->pace.turn_start) ? take_local(p) : take_in_order(m, p);
}

G *find_runnable(M *m)
{
    G *g = LIKELY(m->p && !m->spinning) ? take_queued(m, m->p) : NULL;
    return g ? g : search(m);
}

G *find_brief(M *m)
{
    G *g = take_queued(m, m->p);
    return g ? g : take_any(m, m->p);
}

G *find_other(M *m)
{
    /* The caller may be spinning on a lock that a preempted G holds. */
    G *g = take_shared(m->p, &sched.heavy, &sched.heavy_lock);
    return g || (g = find_brief(m)) ? g : steal_once(m);
}
