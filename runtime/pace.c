/* Waking an M costs microseconds, and Gs that share a lock run slower on two processors than on
 * one. So a P keeps its Gs to itself in two cases:
 *
 *   keeps_queue  Its Gs run so briefly that its whole queue drains before a thief could help.
 *   keeps_next   A G that wakes another has lately parked at once, so `next` is about to run.
 *
 * Both are predictions. When one is wrong, sysmon sees Gs waiting beside an idle P and invites a
 * thief, so the cost is a delay of one tick. */
#include "runtime/pace.h"

#include "runtime/chaos.h"

#define BRIEF_EVENT ((Nanos)400)
#define DEBT_LIMIT (50 * MICROSECOND)
#define DEBT_MAX (400 * MICROSECOND)
#define PROMPT_HANDOFF (3 * MICROSECOND)

enum { PROMPT_HANDOFFS_NEEDED = 8 };

/* Thieves read these flags often, so leave their line clean unless the value changes. */
static void set_flag(_Atomic bool *flag, bool value)
{
    if (PEEK(*flag) != value)
        POKE(*flag, value);
}

void pace_init(P *p)
{
    p->pace.debt = 2 * DEBT_LIMIT;
}

/* A leaky bucket: one long run makes the P share its work until many brief ones have followed. */
__attribute__((noinline)) void pace_measure(P *p)
{
    Pace *pace = &p->pace;
    Nanos now = clock_now(), elapsed = now - pace->window_start;
    pace->window_start = now;
    pace->mean = elapsed / PACE_WINDOW;
    pace->debt = nanos_max(0, pace->debt + elapsed - PACE_WINDOW * BRIEF_EVENT);
    pace->debt = nanos_min(pace->debt, DEBT_MAX);
    set_flag(&p->keeps_queue, pace->debt < DEBT_LIMIT && !chaos_chance(2));
    if (PEEK(p->timers.earliest) <= now)
        p->requests |= REQUEST_TIMERS;
}

void pace_pause(P *p, Nanos now)
{
    p->pace.window_start -= now;
}

void pace_resume(P *p, Nanos now)
{
    p->pace.window_start += now;
}

void pace_next_put(P *p)
{
    /* Still set: the last one was stolen or displaced, so it did not run promptly. */
    if (p->pace.next_since) {
        p->pace.prompt_handoffs = 0;
        set_flag(&p->keeps_next, false);
    }
    p->pace.next_since = clock_now();
}

void pace_next_taken(P *p)
{
    Pace *pace = &p->pace;
    if (clock_now() - pace->next_since > PROMPT_HANDOFF)
        pace->prompt_handoffs = 0;
    else if (pace->prompt_handoffs < PROMPT_HANDOFFS_NEEDED)
        pace->prompt_handoffs++;
    pace->next_since = 0;
    set_flag(&p->keeps_next, pace->prompt_handoffs == PROMPT_HANDOFFS_NEEDED);
}
