#include "runtime/sched/steal.h"

#include "runtime/mechanism/trace.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/policy.h"
#include "runtime/sched/sysmon.h"

/* What a P keeps to itself it keeps only while sysmon would notice a mistake. */
static bool offers_queue(P *p)
{
    return (!PEEK(p->is_brisk) || PEEK(p->invited)) && runq_length(&p->queue);
}

static bool offers_next(P *p)
{
    return !PEEK(p->is_brisk)
               ? atomic_load(&p->queue.next) &&
                     (!PEEK(p->keeps_next) || PEEK(p->invited) || !sysmon_is_ticking())
               : PEEK(p->invited) && atomic_load(&p->queue.next);
}

bool steal_is_possible(void)
{
    FOR_EACH_P (p)
        if (offers_queue(p) || offers_next(p))
            return true;
    return false;
}

/* Its owner may be about to run it, and has it in its cache. */
static G *steal_next(P *victim)
{
    uint32_t events = PEEK(victim->pace.events);
    for (Nanos until = clock_now() + WAKE_COST / 2; clock_now() < until;)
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
    COUNT(m_current(), steals);
    if (trace_is_on())
        trace_steal(p, victim, g);
    return g;
}

G *steal_once(M *m)
{
    unsigned procs = atomic_load(&sched.p_count), start = next_random(m) % procs;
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
        if (owner && owner != m && !PEEK(p->is_brisk))
            return true;
    }
    return false;
}

G *steal_spin(M *m)
{
    G *g = steal_once(m);
    if (g || !may_offer_soon(m))
        return g;
    Nanos limit = nanos_max(m->spin_limit, WAKE_COST / 2);
    Nanos until = nanos_min(clock_now() + limit, PEEK(m->p->timers.earliest));
    while (!g && !idle_has_shared_work() && clock_now() < until) {
        for (int i = 0; i < 8; i++)
            arch_relax();
        g = steal_once(m);
    }
    m->spin_limit = g ? nanos_min(4 * limit, SHORT_RUN) : limit / 2;
    return g;
}
