#include "runtime/sched/steal.h"

#include "runtime/sched/trace.h"

#define SPIN_MIN (2 * MICROSECOND)
#define SPIN_MAX (50 * MICROSECOND)
/* How long a victim has to run its `next` before a thief takes it. */
#define NEXT_GRACE (3 * MICROSECOND)

static bool offers_queue(P *p)
{
    return (!PEEK(p->keeps_queue) || PEEK(p->invited)) && runq_length(&p->queue);
}

static bool offers_next(P *p)
{
    return ((!PEEK(p->keeps_queue) && !PEEK(p->keeps_next)) || PEEK(p->invited)) &&
           atomic_load(&p->queue.next);
}

bool steal_is_possible(void)
{
    FOR_EACH_P (p)
        if (offers_queue(p) || offers_next(p))
            return true;
    return false;
}

static G *steal_next(P *victim)
{
    uint32_t events = PEEK(victim->pace.events);
    for (Nanos until = clock_now() + NEXT_GRACE; clock_now() < until;)
        arch_relax();
    return PEEK(victim->pace.events) == events ? runq_take_next(&victim->queue) : NULL;
}

static G *steal_from(P *p, P *victim)
{
    G *g = offers_queue(victim) ? runq_steal(&p->queue, &victim->queue) : NULL;
    chaos_window();
    if (!g && offers_next(victim))
        g = steal_next(victim);
    if (PEEK(victim->invited))
        POKE(victim->invited, false);
    return g;
}

static uint32_t next_random(M *m)
{
    m->random = m->random * 6364136223846793005U + 1442695040888963407U;
    return m->random >> 32;
}

static G *note_steal(P *p, P *victim, G *g)
{
    COUNT_ON(p, steals);
    if (trace_is_on())
        trace_steal(p, victim, g);
    return g;
}

G *steal_once(M *m)
{
    unsigned procs = sched.config.procs, start = next_random(m) % procs;
    for (unsigned i = 0; i < procs; i++) {
        P *victim = &sched.ps[(start + i) % procs];
        G *g = victim == m->p ? NULL : steal_from(m->p, victim);
        if (g)
            return note_steal(m->p, victim, g);
    }
    return NULL;
}

/* Only a running P that shares its queue can make work for a thief. */
static bool may_offer_soon(M *m)
{
    FOR_EACH_P (p) {
        M *owner = PEEK(p->m);
        if (owner && owner != m && !PEEK(p->keeps_queue))
            return true;
    }
    return false;
}

G *steal_spin(M *m)
{
    G *g = steal_once(m);
    if (g || !may_offer_soon(m))
        return g;
    Nanos limit = nanos_max(m->spin_limit, SPIN_MIN);
    Nanos until = nanos_min(clock_now() + limit, PEEK(m->p->timers.earliest));
    while (!g && !PEEK(sched.global.count) && clock_now() < until) {
        for (int i = 0; i < 8; i++)
            arch_relax();
        g = steal_once(m);
    }
    m->spin_limit = g ? nanos_min(4 * limit, SPIN_MAX) : limit / 2;
    return g;
}

/* It watches one other P at a time, and moves on when that one switches or has nothing. */
G *steal_from_stalled(P *p)
{
    P *victim = &sched.ps[p->suspect];
    G *g = NULL;
    if (victim != p && PEEK(victim->counters.switches) == p->suspect_switches &&
        ((g = runq_steal(&p->queue, &victim->queue)) || (g = runq_take_next(&victim->queue))))
        return note_steal(p, victim, g);
    for (int tries = 0; tries < 2 && (!tries || p->suspect == p->id); tries++)
        p->suspect = (p->suspect + 1) % sched.config.procs;
    p->suspect_switches = PEEK(sched.ps[p->suspect].counters.switches);
    return NULL;
}
