#include "runtime/sched/steal.h"

#include "runtime/mechanism/alarm.h"
#include "runtime/mechanism/location.h"
#include "runtime/mechanism/procs.h"
#include "runtime/mechanism/trace.h"
#include "runtime/sched/balance.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/policy.h"
#include "runtime/sched/ready.h"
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

bool steal_is_possible(Group *group)
{
    FOR_EACH_P (p, group)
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

static G *note_steal(P *p, P *victim, G *g)
{
    COUNT(m_current(), steals);
    if (PEEK(p->pace.mean_run) <= BRISK_EVENT)
        POKE(victim->petty_thefts, PEEK(victim->petty_thefts) + 1);
    if (trace_is_on())
        trace_steal(p, victim, g);
    return g;
}

/* Each thief starts after its own P, so that they do not all try the same one. */
static G *steal_in(Group *group, P *p)
{
    P *newest = atomic_load(&group->newest);
    P *first = group == p->group && p->older ? p->older : newest;
    Location here = PEEK(p->location);
    for (Distance wanted = SAME_CACHE, farthest = SAME_CACHE; wanted <= farthest; wanted++) {
        P *victim = first;
        do {
            Distance distance = location_distance(here, PEEK(victim->location));
            G *g = distance == wanted && victim != p ? steal_from(p, victim) : NULL;
            if (g)
                return note_steal(p, victim, g);
            farthest = distance > farthest ? distance : farthest;
            victim = victim->older ? victim->older : newest;
        } while (victim != first);
    }
    return NULL;
}

static G *steal_from_group(Group *group, P *p)
{
    G *g = ready_take(&group->light, &group->lock);
    if (!g && ready_admit(p, group, PEEK(group->procs) + 1))
        g = runq_pop(&p->queue);
    return g ? g : steal_in(group, p);
}

G *steal_once(M *m)
{
    G *g = steal_in(m->group, m->p);
    for (GroupMask left = g ? 0 : balance_crowded(m->group); left && !g;) {
        Group *victim = location_nearest(m->group, left);
        g = steal_from_group(victim, m->p);
        balance_note_visit(victim);
        left &= ~group_bit(victim);
    }
    return g;
}

/* Work comes from a running P that shares its queue, or from a G outside the Ps. A spinner would
 * take the processor from one of those if they had them all. */
static bool may_offer_soon(M *m)
{
    FOR_EACH_P (p, m->group) {
        M *owner = PEEK(p->m);
        if (owner && owner != m && !PEEK(p->is_brisk))
            return true;
    }
    uint32_t outside = outside_count_running(m->group);
    return outside && outside < PEEK(m->group->processors);
}

static PER_RUN struct {
    OWN_LINE _Atomic Nanos at; /* A hint, renewed seldom so that its line stays shared. */
} shootdown;

void sched_note_shootdown(void)
{
    Nanos now = clock_now();
    if (now - PEEK(shootdown.at) >= SHORT_RUN / 2)
        POKE(shootdown.at, now);
}

static bool may_spin_on(Nanos until)
{
    Nanos now = clock_now();
    return now < until && now - PEEK(shootdown.at) >= SHORT_RUN;
}

G *steal_spin(M *m)
{
    G *g = steal_once(m);
    if (g || !may_offer_soon(m))
        return g;
    Nanos limit = nanos_max(m->spin_limit, WAKE_COST / 2);
    Nanos until = nanos_min(clock_now() + limit, alarm_latest(PEEK(m->p->timers.earliest)));
    while (!g && !idle_has_shared_work(m->group) && may_spin_on(until)) {
        for (int i = 0; i < 8; i++)
            arch_relax();
        g = steal_once(m);
    }
    bool has_paid = g || idle_has_shared_work(m->group);
    m->spin_limit = has_paid ? nanos_min(4 * limit, SHORT_RUN) : limit / 2;
    return g;
}
