/* Decides whether a P's waiting Gs are worth another processor. For the P's owner only. */
#pragma once

#include "runtime/model.h"

enum { PACE_WINDOW = 32 };

void pace_init(P *p);
void pace_measure(P *p);

/* Counts a switch or a wake-up. */
static inline void pace_event(P *p)
{
    uint32_t events = PEEK(p->pace.events) + 1;
    POKE(p->pace.events, events);
    if (UNLIKELY(events % PACE_WINDOW == 0))
        pace_measure(p);
}

/* Time between these two is not the Gs' doing. */
void pace_pause(P *p, Nanos now);
void pace_resume(P *p, Nanos now);

/* Called when a running G puts another in `next`, and when the owner takes it out. */
void pace_next_put(P *p);
void pace_next_taken(P *p);
