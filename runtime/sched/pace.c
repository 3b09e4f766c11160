/* Waking an M costs microseconds, and Gs that share a lock run slower on two processors than on
 * one. So a P keeps its Gs to itself in two cases:
 *
 *   is_brisk    Its Gs run so briefly that its whole queue drains before a thief could help.
 *               It does not time them one by one.
 *   keeps_next  A G that wakes another has lately parked at once, so `next` is about to run.
 *
 * Both are predictions, and hold only while sysmon is ticking. When one is wrong, sysmon sees Gs
 * waiting beside an idle P and invites a thief, so the cost is a delay of one tick.
 *
 * Two Ps are tangled when their Gs do little but wake each other and fight over locks. Then one
 * takes the other's Gs and goes solo, as does one that is quick to make Gs which a thief gets
 * through at once: it stays brisk, and sysmon invites nobody, for a span that
 * doubles while the tangle keeps coming back. */
#include "runtime/sched/pace.h"

#include "runtime/mechanism/cpu_time.h"
#include "runtime/mechanism/procs.h"
#include "runtime/sched/ready.h"
#include "runtime/sched/sysmon.h"

/* Thieves read these flags often, so leave their line clean unless the value changes. */
static void set_flag(_Atomic bool *flag, bool value)
{
    if (PEEK(*flag) != value)
        POKE(*flag, value);
}

static void absorb(P *p, P *other)
{
    for (G *g; runq_length(&p->queue) < RUNQ_SLOTS - 1 &&
               ((g = runq_pop(&other->queue)) || (g = runq_take_next(&other->queue)));)
        ready_quietly(p, g);
}

static COLD void go_solo(P *p, Nanos now)
{
    Pace *pace = &p->pace;
    Nanos since_solo = now - PEEK(pace->solo_until);
    if (since_solo >= 0) {
        pace->solo_span = since_solo < SLICE ? nanos_min(2 * pace->solo_span, STALL / 2) : SLICE;
        POKE(pace->solo_until, now + pace->solo_span);
    }
    if (pace->rival > p && PEEK(pace->rival->is_tangled))
        absorb(p, pace->rival);
}

static void measure_tangle(P *p, Nanos now, Nanos elapsed)
{
    Pace *pace = &p->pace;
    bool is_pilfered = PEEK(p->petty_thefts) >= 2 && elapsed < WINDOW * BRISK_EVENT * 2;
    if (PEEK(p->petty_thefts))
        POKE(p->petty_thefts, 0);
    if (is_pilfered || (pace->conflicts >= STREAK && elapsed < WINDOW * BRISK_EVENT))
        pace->tangles += pace->tangles < 2 * STREAK;
    else
        pace->tangles -= pace->tangles > 0;
    pace->conflicts = 0;
    set_flag(&p->is_tangled, pace->tangles >= STREAK);
    if (pace->tangles >= STREAK)
        go_solo(p, now);
}

/* A leaky bucket: one long run makes the P share its work until many brief ones have followed. */
__attribute__((noinline)) void pace_close_window(P *p)
{
    Pace *pace = &p->pace;
    M *m = m_current();
    Nanos now = clock_now(), elapsed = now - pace->window_start;
    pace->window_start = now;
    pace->debt = nanos_max(0, nanos_min(pace->debt + elapsed - WINDOW * BRISK_EVENT, LONG_RUN / 2));
    if (PEEK(p->is_brisk)) {
        POKE(pace->mean_run, nanos_min(elapsed / WINDOW, BRISK_EVENT));
        pace->turn_start = 0;
        stamp_renew(now);
        /* The G that happens to be running pays for the whole window, as in a sampling profiler.
         * Some windows are one event short, or in a cycle of Gs the same one would always pay. */
        if (m_draws(m, WINDOW / 4))
            POKE(pace->events, PEEK(pace->events) + 1);
        if (m_running(m))
            run_charge(m, m_running(m), now);
        else
            run_restart(m, now);
    }
    measure_tangle(p, now, elapsed);
    set_flag(&p->is_brisk, (pace->debt < SHORT_RUN || pace_is_solo(p, now)) && !chaos_chance(2));
    /* At this rate sysmon's tick is cheaper than waking an M for each G that must wait. */
    if (elapsed < LONG_RUN || PEEK(p->is_brisk))
        sysmon_rouse();
}

void sched_note_race(void)
{
    M *m = m_current();
    P *p = p_enter(m);
    if (p) {
        p->pace.conflicts++;
        pace_event(p);
    }
    p_leave(m);
}

void pace_end_run(M *m, G *g)
{
    Nanos now = clock_now(), used = run_charge(m, g, now);
    stamp_renew(now);
    policy_add_to_burst(g, used);
    if (m->p) {
        Nanos mean = PEEK(m->p->pace.mean_run);
        POKE(m->p->pace.mean_run, mean + (nanos_min(used, LONG_RUN) - mean) / STREAK);
    }
}

static void count_prompt_handoff(P *p, bool was_prompt)
{
    Pace *pace = &p->pace;
    pace->prompt_handoffs = was_prompt ? nanos_min(pace->prompt_handoffs + 1, STREAK) : 0;
    set_flag(&p->keeps_next, pace->prompt_handoffs == STREAK);
}

void pace_next_put(P *p)
{
    /* Still set: the last one was stolen or displaced, so it did not run promptly. */
    if (p->pace.next_since)
        count_prompt_handoff(p, false);
    p->pace.next_since = clock_now();
}

void pace_next_taken(P *p, Nanos now)
{
    count_prompt_handoff(p, now - p->pace.next_since < WAKE_COST);
    p->pace.next_since = 0;
}
