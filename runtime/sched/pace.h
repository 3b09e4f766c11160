/* Decides whether a P's waiting Gs are worth another processor. For the P's owner only. */
#pragma once

#include "runtime/sched/model.h"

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

/* Counts a sign that this P's Gs and another's depend on each other. */
static inline void pace_conflict(P *p)
{
    p->pace.conflicts++;
}

/* Counts Gs that are released from waiting for another. On any M. */
void pace_note_released(unsigned count);

/* Whether `p` wants no help for now, however long its Gs run. Callable anywhere. */
static inline bool pace_is_solo(P *p, Nanos now)
{
    return now < PEEK(p->pace.solo_until);
}

/* Whether this many Gs would keep the P busy for longer than it takes to wake another. */
bool pace_is_backlog(const P *p, uint32_t count);

/* Time between these two is not the Gs' doing. */
void pace_pause(P *p, Nanos now);
void pace_resume(P *p, Nanos now);

/* Called when a running G puts another in `next`, and when the owner takes it out. */
void pace_next_put(P *p);
void pace_next_taken(P *p);
