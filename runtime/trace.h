/* Records what each P does, in a ring of fixed size that one reader empties. */
#pragma once

#include "runtime/model.h"

/* Why a G's run on a P ended. */
typedef enum Stop {
    STOP_PARK,
    STOP_YIELD,
    STOP_PREEMPT,
    STOP_EXIT,
    STOP_HOME,    /* It left for its home. */
    STOP_HANDOFF, /* It was in the kernel, and the P went on without it. */
    STOP_NOT_YET,
} Stop;

/* A G as the runtime's user knows it. */
typedef struct TraceLabel {
    int id;
    uint16_t activity;
    char name[16];
} TraceLabel;

typedef struct TraceEvent {
    Nanos start, end;
    TraceLabel label;
    bool is_steal;  /* Otherwise it is a run. */
    uint8_t stop;   /* Of a run. */
    uint8_t victim; /* Of a steal. */
} TraceEvent;

extern _Atomic bool trace_is_enabled;

static inline bool trace_is_on(void)
{
    return UNLIKELY(PEEK(trace_is_enabled));
}

/* On the only G. `describe` runs on any M, and may take no lock. Returns false without memory. */
bool trace_enable(void (*describe)(G *, TraceLabel *));

/* For the owner of `p`, and only if trace_is_on. */
void trace_run_begin(P *p, G *g);
void trace_run_end(P *p, Stop stop);
void trace_steal(P *p, P *victim, G *g);

/* For one reader at a time. Visits the events recorded so far, oldest first, and forgets them. */
void trace_drain(P *p, void (*visit)(P *, const TraceEvent *));

/* For the reader: the run that is under way on `p`, if there is one. */
bool trace_peek_run(P *p, TraceEvent *event);

/* How many events have found their ring full. */
uint64_t trace_dropped(void);
