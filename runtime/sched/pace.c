/* Waking an M costs microseconds, and Gs that share a lock run slower on two processors than on
 * one. So a P keeps its Gs to itself in two cases:
 *
 *   keeps_queue  Its Gs run so briefly that its whole queue drains before a thief could help.
 *   keeps_next   A G that wakes another has lately parked at once, so `next` is about to run.
 *
 * Both are predictions. When one is wrong, sysmon sees Gs waiting beside an idle P and invites a
 * thief, so the cost is a delay of one tick.
 *
 * Two Ps are tangled when their Gs do little but wake each other and fight over locks. Then one
 * takes the other's Gs and goes solo: sysmon invites nobody for a span, which doubles while the
 * tangle keeps coming back. */
#include "runtime/sched/pace.h"

#include "runtime/sched/ready.h"

#define BRIEF_EVENT ((Nanos)400)
#define DEBT_LIMIT (50 * MICROSECOND)
#define DEBT_MAX (400 * MICROSECOND)
#define PROMPT_HANDOFF (3 * MICROSECOND)
#define TANGLED_EVENT ((Nanos)1000)
#define SOLO_MIN (2 * MILLISECOND)
#define SOLO_MAX (32 * MILLISECOND)
#define WORTH_A_WAKE_UP (200 * MICROSECOND)

enum { PILE_MAX = 12 };
enum { PROMPT_HANDOFFS_NEEDED = 8, CONFLICTS_NEEDED = 4, TANGLES_NEEDED = 3, TANGLES_MAX = 6 };

/* Thieves read these flags often, so leave their line clean unless the value changes. */
static void set_flag(_Atomic bool *flag, bool value)
{
    if (PEEK(*flag) != value)
        POKE(*flag, value);
}

void pace_init(P *p)
{
    p->pace.debt = 2 * DEBT_LIMIT;
    p->pace.mean = WORTH_A_WAKE_UP;
}

static void absorb(P *p, P *other)
{
    for (G *g; runq_length(&p->queue) < RUNQ_SLOTS - 1 &&
               ((g = runq_pop(&other->queue)) || (g = runq_take_next(&other->queue)));)
        ready_quietly(p, g);
}

static COLD void untangle(P *p, Nanos now)
{
    Pace *pace = &p->pace;
    Nanos since_solo = now - PEEK(pace->solo_until);
    if (since_solo >= 0) {
        pace->solo_span =
            since_solo < SOLO_MAX ? nanos_min(2 * pace->solo_span, SOLO_MAX) : SOLO_MIN;
        POKE(pace->solo_until, now + pace->solo_span);
    }
    for (P *other = p + 1; other < sched.ps + sched.config.procs; other++)
        if (PEEK(other->is_tangled))
            absorb(p, other);
}

static void measure_tangle(P *p, Nanos now)
{
    Pace *pace = &p->pace;
    if (pace->conflicts >= CONFLICTS_NEEDED && pace->mean < TANGLED_EVENT)
        pace->tangles += pace->tangles < TANGLES_MAX;
    else
        pace->tangles -= pace->tangles > 0;
    pace->conflicts = 0;
    set_flag(&p->is_tangled, pace->tangles >= TANGLES_NEEDED);
    if (pace->tangles >= TANGLES_NEEDED)
        untangle(p, now);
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
    measure_tangle(p, now);
    set_flag(&p->keeps_queue,
             (pace->debt < DEBT_LIMIT || pace_is_solo(p, now)) && !chaos_chance(2));
    if (PEEK(p->timers.earliest) <= now)
        p->requests |= REQUEST_TIMERS;
}

void sched_note_race(void)
{
    P *p = m_current()->p;
    if (p) {
        pace_conflict(p);
        pace_event(p);
    }
}

/* When waiters pile up, an expired G may well hold what they wait for. */
void sched_note_waiter(void)
{
    P *p = m_current()->p;
    if (p && UNLIKELY(++p->pace.pile == PILE_MAX)) {
        p->pace.pile = 0;
        if (PEEK(sched.expired.count))
            p->requests |= REQUEST_EXPIRED;
    }
}

void pace_note_released(unsigned count)
{
    P *p = m_current()->p;
    if (p)
        p->pace.pile -= count < p->pace.pile ? count : p->pace.pile;
}

bool pace_is_backlog(const P *p, uint32_t count)
{
    return count > 1 && count * p->pace.mean >= WORTH_A_WAKE_UP;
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
