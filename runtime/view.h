/* What the runtime shows of itself to statistics, traces and debuggers. Callable on any M. */
#pragma once

#include "runtime/sched.h"

typedef struct Stats {
    uint64_t gs_made, peak_gs, peak_ms, switches, steals, handoffs, preemptions, polls, traps;
    Nanos delay; /* An estimate of how long, in all, Gs have waited to run. */
} Stats;

Stats sched_stats(void);
void sched_count_trap(void);

/* Its fields are read one after another, so they may disagree slightly. */
typedef struct SchedView {
    unsigned procs, idle_ps, ms, spinning_ms, idle_ms, queued_globally;
} SchedView;

unsigned sched_procs(void);
SchedView sched_view(void);

/* How many Gs wait on the P with this index. */
unsigned sched_queued_on(unsigned p);

/* One of the Gs that are running and that `matches`, each in its turn; or NULL. One caller at a
 * time. */
G *sched_find_running(bool (*matches)(G *, void *), void *arg);

/* Whether `g` is parked or in the kernel, and how often it has parked. */
bool g_is_waiting(G *g);
uint32_t g_park_count(G *g);

/* Its parks, and the waits in the kernel that weft foresaw. */
uint32_t g_wait_count(G *g);

/* Tracing records what each P does, in a ring of fixed size that one reader empties. */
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
    uint16_t m;     /* The number of the M, for a run outside the Ps. */
} TraceEvent;

/* In the place of a P's index: the runs outside the Ps. */
enum { TRACE_OUTSIDE = MAX_PS };

/* On the only G. `describe` runs on any M, and may take no lock. Returns false without memory. */
bool trace_enable(void (*describe)(G *, TraceLabel *));
void trace_disable(void);
bool trace_is_on(void);

/* For one reader at a time. Visits the events that a P has recorded, oldest first, and forgets
 * them. */
void trace_drain(unsigned p, void (*visit)(unsigned p, const TraceEvent *));

/* For the reader: visits the runs that are under way. */
void trace_visit_unfinished(void (*visit)(unsigned p, const TraceEvent *));

/* How many events have found their ring full. */
uint64_t trace_dropped(void);

/* For debuggers: a field's offset and size, a variable's address and size, or a constant. A table
 * of them ends with an empty name, whose value is the address of the next table, or 0. */
typedef struct Fact {
    char name[36];
    uint32_t size;
    uintptr_t value;
} Fact;

#define FACT_FIELD(type, field) #type "." #field, sizeof(((type *)0)->field), offsetof(type, field)
#define FACT_VARIABLE(variable) #variable, sizeof(variable), (uintptr_t)(&(variable))
#define FACT_CONSTANT(constant) #constant, 0, constant

extern const Fact sched_facts[];
