/* P, M and Sched. docs/architecture.md gives the vocabulary, the states and the rules.
 * Ms are never unmapped, so a stale pointer to one is safe to follow. */
#pragma once

#include "runtime/machine.h"
#include "runtime/parts/g.h"
#include "runtime/parts/runq.h"

enum { MAX_MS = 10000, MAX_WATCHERS = 2 };

typedef struct P P;

/* How quickly a P gets through its Gs; see pace.c. Others read the atomic fields, as hints. */
typedef struct Pace {
    _Atomic uint32_t events;
    _Atomic Nanos mean_run;
    Nanos window_start, debt, turn_start, next_since, heavy_served_at;
    unsigned prompt_handoffs, fruitful_polls, yields, conflicts, tangles;
    Nanos solo_span;
    _Atomic Nanos solo_until;
} Pace;

/* The G that last waited for a descriptor on a P, and the M that does so in the kernel. */
typedef struct Waiting {
    G *_Atomic g;
    _Atomic unsigned streak;
    M *_Atomic m;
} Waiting;

struct P {
    /* Thieves poll this line, and the owner seldom writes it. */
    OWN_LINE _Atomic bool is_brisk, keeps_next, is_tangled, invited;
    bool is_retired;
    uint32_t id;
    M *_Atomic m;
    P *idle_link;

    OWN_LINE void *_Atomic claimant; /* See procs.h. */
    Pace pace;
    _Atomic Nanos polled_at;
    Waiting waiting;
    GList dead;

    OWN_LINE Timers timers;
    OWN_LINE RunQueue queue;
};

typedef enum MKind { M_WORKER, M_HOME, M_SERVICE } MKind;

/* What a worker without a P is doing. */
typedef enum Outside {
    NOT_OUTSIDE,
    OUTSIDE_RUNNING,
    OUTSIDE_LIGHT,   /* Running a light G that has only just woken. */
    OUTSIDE_STALLED, /* Mostly waiting, so it counts against no limit. */
    OUTSIDE_KINDS
} Outside;

typedef struct Counters {
    _Atomic uint64_t gs_made, switches, steals, handoffs, preemptions, polls, traps;
} Counters;

/* The time of the run under way on an M; see cpu_time.c. */
typedef struct RunClock {
    _Atomic Nanos start, cpu_mark, unmarked;
    _Atomic uint32_t number;
} RunClock;

/* An M as sysmon last saw it. */
typedef struct Sighting {
    uint32_t run, call;
    Nanos run_since, call_since, progress_at, stopped_at, cpu_time, run_used;
} Sighting;

struct M {
    Cpu cpu;
    Context idle; /* The current Context while no G runs. */
    P *p;         /* While a G runs, this may have been taken; see procs.h. */
    MKind kind;
    _Atomic uint8_t outside;
    _Atomic uint8_t call_kind;
    bool spinning, is_starting, is_call_predicted, owes_yield;
    _Atomic bool in_call, kicked, may_cut_call;
    _Atomic uint32_t calls;
    RunClock run;
    Counters counters;
    uint64_t random, chaos_draws;
    uint32_t number;
    Stamp called_at;
    Nanos spin_limit;
    Nanos predicted_at; /* One of these two is read as a predicted call begins. */
    long sleeps;

    OWN_LINE Note note;
    _Atomic int tid; /* The kernel clears it when the thread is gone. */
    Lock kick_lock;
    _Atomic uint32_t kicks_begun, kicks_sent;
    uint32_t kicks_seen;
    _Atomic int other_kick_signal;
    _Atomic bool has_cross_call, is_watching;
    bool is_asleep;
    M *next, **link_to; /* Among the idle Ms, those outside the Ps, or those that have ended. */
    M *all_next;
    void (*body)(M *);
    _Atomic uint32_t start_result;

    /* While it is outside the Ps, for the trace. */
    G *outside_g;
    Nanos outside_since;

    /* Homes only. */
    G *_Atomic arriving;
    _Atomic uint32_t pending_work;

    OWN_LINE Sighting seen;

    OWN_LINE struct rseq rseq; /* See monopoly.c. */
    _Atomic bool is_enrolled;

    OWN_LINE char local[M_LOCAL_SIZE]; /* For the runtime's user. */
};

typedef struct Sched {
    SchedConfig config;
    P *ps;
    M *leader;
    _Atomic unsigned procs, processors;
    _Atomic unsigned p_count; /* The most that `procs` has been. */
    _Atomic Stamp stamp;
    _Atomic uint32_t suspect_call; /* One more than the last call that blocked unexpectedly. */
    _Atomic bool is_retired;       /* See sched_retire. */

    OWN_LINE _Atomic uint32_t idle_p_count, spinning_count;
    _Atomic uint32_t starting_count;   /* Ms that were woken without a P, and have yet to run. */
    M *_Atomic watchers[MAX_WATCHERS]; /* The idle Ms that are blocked in the netpoller. */
    _Atomic Nanos watched_at;          /* When one last took events. */
    _Atomic Nanos self_polled_at;      /* When a busy P last showed that it needs none. */
    _Atomic uint32_t outside_limit;
    _Atomic Nanos lacked_m_at; /* When there was last work for which no M could be made. */

    OWN_LINE Lock lock; /* Guards the rest. */
    GList light;        /* Gs that go before all others. */
    GList global;
    GList heavy; /* Gs that were preempted after a long run. */
    P *idle_ps;
    M *idle_ms, *outside_ms;
    _Atomic uint32_t idle_m_count, outside_counts[OUTSIDE_KINDS];
} Sched;

extern Sched sched;

#define FOR_EACH_P(p)                                                                          \
    for (P * (p) = sched.ps, *p##_end = sched.ps + atomic_load(&sched.p_count); (p) < p##_end; \
         (p)++)

/* Only an M's own thread counts on it. */
#define COUNT(m, counter) POKE((m)->counters.counter, PEEK((m)->counters.counter) + 1)

/* Every park reads this line, so it is written only when the value changes. */
static inline Stamp stamp_renew(Nanos now)
{
    Stamp stamp = (Stamp)(now >> STAMP_SHIFT);
    if ((int32_t)(stamp - PEEK(sched.stamp)) > 0)
        POKE(sched.stamp, stamp);
    return stamp;
}
