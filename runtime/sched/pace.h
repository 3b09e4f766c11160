/* Measures a P's Gs, for the policy. For the P's owner only. */
#pragma once

#include "runtime/sched/policy.h"

void pace_close_window(P *p);

/* Counts a switch or a wake-up. */
static inline void pace_event(P *p)
{
    uint32_t events = PEEK(p->pace.events) + 1;
    POKE(p->pace.events, events);
    if (UNLIKELY(events % WINDOW == 0))
        pace_close_window(p);
}

/* Whether `p` wants no help for now, however long its Gs run. Callable anywhere. */
static inline bool pace_is_solo(P *p, Nanos now)
{
    return now < PEEK(p->pace.solo_until);
}

/* Call when a G stops running on `m`, unless its P is brisk. The M may have no P. */
void pace_end_run(M *m, G *g);

/* Call when a running G puts another in `next`, and when the owner takes that out. */
void pace_next_put(P *p);
void pace_next_taken(P *p, Nanos now);
