/* P, M and Sched. docs/architecture.md gives the vocabulary, the states and the rules.
 * Ms are never unmapped, so a stale pointer to one is safe to follow. */
#pragma once

#include "runtime/machine.h"
#include "runtime/parts/g.h"
#include "runtime/parts/runq.h"

enum { MAX_MS = 10000 };

typedef struct P P;

/* How quickly a P gets through its Gs; see pace.c. */
typedef struct Pace {
    _Atomic uint32_t events;
    Nanos window_start, debt, mean;
    Nanos next_since;
    unsigned prompt_handoffs, conflicts, tangles, pile;
    Nanos solo_span;
    _Atomic Nanos solo_until;
} Pace;

typedef struct Counters {
    _Atomic uint64_t gs_made, switches, steals, handoffs, preemptions, polls, traps;
} Counters;

/* What sysmon asks of a P at its next switch. */
enum {
    REQUEST_TIMERS = 1,
    REQUEST_POLL = 2,
    REQUEST_EXPIRED = 4,
    REQUEST_NEW_SLICE = 8,
    REQUEST_FULL_POLL = 16,
};

struct P {
    /* Thieves poll this line, and the owner seldom writes it. */
    OWN_LINE _Atomic bool keeps_queue, keeps_next, invited, is_tangled;
    uint32_t id;
    M *_Atomic m;
    P *idle_link;

    OWN_LINE _Atomic uint32_t requests, slices;
    _Atomic uint64_t call; /* Nonzero while its M is in the kernel; see call.c. */
    uint64_t calls;
    _Atomic Nanos polled_at, expired_served_at;
    Pace pace;
    uint32_t suspect; /* See steal_from_stalled. */
    uint64_t suspect_switches;
    uint32_t chain; /* How many Gs in a row have come from `next`. */
    GList dead;
    Counters counters;

    OWN_LINE Timers timers;
    OWN_LINE RunQueue queue;
};

typedef enum MKind { M_WORKER, M_HOME, M_SERVICE } MKind;

struct M {
    Cpu cpu;
    Context idle; /* The current Context while no G runs. */
    P *p;
    MKind kind;
    bool spinning;
    _Atomic bool in_call, kicked;
    _Atomic bool may_cut_call;
    _Atomic uint32_t eviction; /* See call.c. */
    uint64_t call;
    uint64_t random, chaos_draws;
    uint32_t number;
    Stamp called_at;
    Nanos spin_limit;

    OWN_LINE Note note;
    _Atomic int tid; /* The kernel clears it when the thread is gone. */
    Lock kick_lock;
    _Atomic bool has_cross_call;
    M *idle_link, *all_next;
    void (*body)(M *);
    _Atomic Nanos sampled_cpu_time;
    _Atomic uint32_t start_result;

    /* Homes only. */
    G *_Atomic arriving;
    _Atomic uint32_t pending_work;

    OWN_LINE struct rseq rseq; /* See monopoly.c. */
    _Atomic bool is_enrolled;

    OWN_LINE char local[M_LOCAL_SIZE]; /* For the runtime's user. */
};

typedef struct Sched {
    SchedConfig config;
    P *ps;
    M *leader;
    _Atomic Stamp stamp;

    OWN_LINE _Atomic uint32_t idle_p_count, spinning_count;
    _Atomic Nanos poller_until; /* 0 unless an M is blocked in the netpoller. */

    OWN_LINE Lock lock; /* Guards the four lists that follow. */
    GList global;
    GList expired; /* Gs that used up a slice. */
    P *idle_ps;
    M *idle_ms;

    OWN_LINE _Atomic bool lacks_m; /* A P had work, and no M could be made for it. */
    Counters counters;             /* For what happens away from a P. */
} Sched;

extern Sched sched;

#define FOR_EACH_P(p) for (P * (p) = sched.ps; (p) < sched.ps + sched.config.procs; (p)++)

#define COUNT_ON(p, counter) POKE((p)->counters.counter, PEEK((p)->counters.counter) + 1)
#define COUNT(counter)                  \
    do {                                \
        P *counted = m_current()->p;    \
        if (counted)                    \
            COUNT_ON(counted, counter); \
        else                            \
            sched.counters.counter++;   \
    } while (0)
