#include "runtime/sched/find.h"

#include "runtime/poller/poller.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/netpoll.h"
#include "runtime/sched/pace.h"
#include "runtime/sched/park.h"
#include "runtime/sched/ready.h"
#include "runtime/sched/steal.h"

/* A prime, so that it does not fall in step with a pattern in the program. */
enum { GLOBAL_QUEUE_PERIOD = 61, GLOBAL_QUEUE_BATCH = 32 };
/* Gs that only wake each other may be waiting for one in a queue, so their chain must be short. */
enum { CHAIN_MAX = 64 };

static void run_timers(P *of)
{
    Nanos earliest = PEEK(of->timers.earliest), now;
    if (earliest != FOREVER && earliest <= (now = clock_now()))
        park_wake_due(&of->timers, now);
}

static void poll_network(P *p, int most)
{
    GList woken = {0};
    if (!netpoll_is_armed() || PEEK(sched.poller_until))
        return;
    netpoll_check(most, &woken);
    POKE(p->polled_at, clock_now());
    if (PEEK(sched.global.count))
        ready_global(&woken); /* Behind those that have waited longer. */
    else
        ready_all(&woken);
}

/* Takes this P's share of the global queue, up to `most`. */
static G *take_global(P *p, uint32_t most)
{
    if (!PEEK(sched.global.count))
        return NULL;
    GList taken = {0};
    lock_take(&sched.lock);
    uint32_t share = PEEK(sched.global.count) / sched.config.procs + 1;
    for (uint32_t i = 0; i < share && i < most && sched.global.first; i++)
        glist_push(&taken, glist_pop(&sched.global));
    lock_drop(&sched.lock);
    G *first = glist_pop(&taken);
    for (G *g; (g = glist_pop(&taken));)
        ready_quietly(p, g);
    return first;
}

static G *take_expired(P *p)
{
    if (!PEEK(sched.expired.count))
        return NULL;
    lock_take(&sched.lock);
    G *g = glist_pop(&sched.expired);
    lock_drop(&sched.lock);
    POKE(p->expired_served_at, clock_now());
    return g;
}

static __attribute__((noinline)) G *serve_requests(P *p)
{
    uint32_t requests = atomic_exchange(&p->requests, 0);
    G *g;
    if (requests & REQUEST_NEW_SLICE && (g = runq_take_next(&p->queue)))
        ready_quietly(p, g);
    if (requests & REQUEST_TIMERS)
        run_timers(p);
    if (requests & (REQUEST_POLL | REQUEST_FULL_POLL))
        poll_network(p, requests & REQUEST_FULL_POLL ? POLLER_BATCH : NETPOLL_BATCH);
    return requests & REQUEST_EXPIRED ? take_expired(p) : NULL;
}

static G *with_new_slice(P *p, G *g)
{
    if (g)
        POKE(p->slices, PEEK(p->slices) + 1);
    return g;
}

static G *take_local(P *p)
{
    G *g = runq_take_next(&p->queue);
    if (g) {
        if (UNLIKELY(p->pace.next_since))
            pace_next_taken(p);
        if (LIKELY(++p->chain % CHAIN_MAX) ||
            (!runq_length(&p->queue) && !PEEK(sched.global.count)))
            return g;
        ready_quietly(p, g);
        g = NULL;
    }
    p->chain = 0;
    if (UNLIKELY(PEEK(p->slices) % GLOBAL_QUEUE_PERIOD == 0))
        g = take_global(p, runq_length(&p->queue) < RUNQ_SLOTS / 2 ? GLOBAL_QUEUE_BATCH : 1);
    if (!g)
        g = runq_pop(&p->queue);
    G *following = runq_peek(&p->queue);
    if (following)
        arch_context_prefetch(&following->context);
    return with_new_slice(p, g);
}

/* Looks everywhere but at other Ps' queues. */
static G *take_shared(P *p)
{
    G *g;
    run_timers(p);
    if ((g = take_local(p)) || (g = take_global(p, RUNQ_SLOTS / 2)))
        return g;
    if (netpoll_is_armed() && (g = steal_from_stalled(p)))
        return g;
    poll_network(p, NETPOLL_BATCH);
    if ((g = take_local(p)))
        return g;
    FOR_EACH_P (other)
        if (other != p)
            run_timers(other);
    return take_local(p);
}

static G *steal(M *m)
{
    if (sched.config.procs == 1 || !idle_start_spinning(m))
        return NULL;
    return PEEK(sched.expired.count) ? steal_once(m) : steal_spin(m);
}

static __attribute__((noinline)) G *search(M *m)
{
    for (;; idle_wait(m)) {
        P *p = m->p;
        G *g;
        if (p && ((g = take_shared(p)) || (g = steal(m)) || (g = take_expired(p)))) {
            if (m->spinning)
                idle_stop_spinning(m);
            return with_new_slice(p, g);
        }
    }
}

G *find_runnable(M *m)
{
    P *p = m->p;
    G *g;
    if (UNLIKELY(!p || m->spinning))
        return search(m);
    if (UNLIKELY(PEEK(p->requests)) && (g = serve_requests(p)))
        return with_new_slice(p, g);
    /* A P that keeps its queue checks its timers as it measures its pace. */
    if (!PEEK(p->keeps_queue))
        run_timers(p);
    return (g = take_local(p)) ? g : search(m);
}

bool find_other(M *m)
{
    P *p = m->p;
    /* The caller may be spinning on a lock that a preempted G holds. */
    G *g = take_expired(p);
    if (!g && !runq_is_empty(&p->queue))
        return true;
    if (!g && !(g = take_shared(p)) && !(g = steal_once(m)))
        return false;
    with_new_slice(p, g);
    if ((g = runq_swap_next(&p->queue, g)))
        ready_quietly(p, g);
    return true;
}
