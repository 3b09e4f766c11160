/* G, P, M and Sched. docs/architecture.md gives the vocabulary, the states and the rules.
 * Gs and Ms are never unmapped, so a stale pointer to one is safe to follow. */
#pragma once

#include "runtime/lock.h"

enum { MAX_PS = 256, MAX_MS = 10000, RUNQ_SLOTS = 256 };

/* Time for `weft ps` alone: Nanos shifted right by this, as of sysmon's last look. */
typedef uint32_t Stamp;
enum { STAMP_SHIFT = 24 };

typedef struct G G;
typedef struct P P;
typedef struct M M;

typedef struct GList {
    G *first, *last;
    _Atomic uint32_t count; /* Peeked at without the list's lock. */
} GList;

/* A G's place in a P's pairing heap. */
typedef struct Timer {
    Nanos when;
    struct Timer *child, *sibling, *before;
    struct Timers *_Atomic heap; /* NULL once it has fired. */
} Timer;

typedef struct Timers {
    Lock lock;
    _Atomic uint32_t count;
    Timer *root, *newest;
    _Atomic Nanos earliest;
} Timers;

struct G {
    Context context;
    _Atomic uint32_t park; /* See park.c. */
    _Atomic uint32_t pins; /* While nonzero, it runs only on its home. */
    G *link;
    M *_Atomic m;              /* Where it is running, if it is. */
    _Atomic uint32_t burst_us; /* Processor time since it last parked, as sysmon saw it. */
    _Atomic bool metered;      /* See cpu_time.c. */
    bool is_meter_running;
    uint16_t home_holds;
    _Atomic uint32_t parks;
    Lock meter_lock;
    uint8_t last_p; /* Where it last ran. */
    Stamp parked_at;
    _Atomic Nanos cpu_time;
    Nanos meter_start;
    M *_Atomic home;
    Timer timer;
};

typedef struct RunQueue {
    _Atomic uint32_t head, tail;
    G *_Atomic next;
    G *_Atomic slots[RUNQ_SLOTS];
} RunQueue;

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
    _Atomic bool has_errand;
    M *idle_link, *all_next;
    void (*body)(M *);
    _Atomic Nanos sampled_cpu_time;
    _Atomic uint32_t start_result;

    /* Homes only. */
    G *_Atomic guest;
    _Atomic uint32_t summons;

    OWN_LINE struct rseq rseq; /* See monopoly.c. */
    _Atomic bool is_enrolled;

    OWN_LINE char annex[192]; /* For the runtime's user. */
};

typedef struct SchedConfig {
    unsigned procs;
    size_t g_size; /* The caller's own type, which starts with a G. */
    int kick_signal;
    bool count_peak;
    /* Runs on each new kernel thread, with every signal blocked. Returns 0 or minus an error. */
    long (*prepare_thread)(M *);
    /* Runs once a G that exited has left its stack. */
    void (*reap)(G *);
    /* What the first kernel thread does while it has no guest; it returns once `summons` is set. */
    void (*leader_duty)(M *);
} SchedConfig;

typedef struct Sched {
    SchedConfig config;
    P *ps;
    M *leader;
    int pid;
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

/* The answer holds only until the caller next switches. */
static inline M *m_current(void)
{
    return (M *)arch_cpu();
}

static inline G *g_current(void)
{
    return (G *)arch_context();
}

static inline G *m_running(M *m)
{
    Context *context = PEEK(m->cpu.context);
    return context == &m->idle ? NULL : (G *)context;
}

#define COUNT_ON(p, counter) POKE((p)->counters.counter, PEEK((p)->counters.counter) + 1)
#define COUNT(counter)                  \
    do {                                \
        P *counted = m_current()->p;    \
        if (counted)                    \
            COUNT_ON(counted, counter); \
        else                            \
            sched.counters.counter++;   \
    } while (0)

static inline void glist_push(GList *list, G *g)
{
    g->link = NULL;
    *(list->first ? &list->last->link : &list->first) = g;
    list->last = g;
    POKE(list->count, PEEK(list->count) + 1);
}

static inline G *glist_pop(GList *list)
{
    G *g = list->first;
    if (g) {
        list->first = g->link;
        POKE(list->count, PEEK(list->count) - 1);
    }
    return g;
}

/* Leaves `from` empty. */
static inline void glist_append(GList *list, GList *from)
{
    if (!from->first)
        return;
    *(list->first ? &list->last->link : &list->first) = from->first;
    list->last = from->last;
    POKE(list->count, PEEK(list->count) + PEEK(from->count));
    *from = (GList){0};
}
