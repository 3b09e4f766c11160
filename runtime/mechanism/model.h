/* P, M, Group and Sched. docs/architecture.md gives the vocabulary, the states and the rules.
 * Ms are never unmapped, so a stale pointer to one is safe to follow. */
#pragma once

#include "runtime/machine.h"
#include "runtime/own_fd.h"
#include "runtime/parts/g.h"
#include "runtime/parts/runq.h"

enum { MAX_MS = 10000, MAX_WATCHERS = 2 };

typedef struct P P;
typedef struct Group Group;

/* How quickly a P gets through its Gs; see pace.c. Others read the atomic fields, as hints. */
typedef struct Pace {
    _Atomic uint32_t events;
    _Atomic Nanos mean_run;
    Nanos window_start, debt, turn_start, next_since, heavy_served_at;
    P *rival; /* Where the last G that was woken from another P had run. */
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
    uint32_t id, rank; /* The second is its place in its group. */
    _Atomic Location location;
    Group *group;
    M *_Atomic m;
    P *idle_link, *older;

    OWN_LINE void *_Atomic claimant; /* See procs.h. */
    Pace pace;
    _Atomic Nanos polled_at;
    Nanos located_at;
    Waiting waiting;
    GList dead;

    OWN_LINE Timers timers;
    OWN_LINE RunQueue queue;
    _Atomic uint32_t petty_thefts; /* By thieves that get through their Gs at once; see pace.c. */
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

/* The waits of the Gs that an M has run. Bucket n counts those of up to 2^n microseconds, and the
 * last the rest. */
enum { DELAY_BUCKETS = 22 };
typedef struct Delays {
    _Atomic uint64_t total, counts[DELAY_BUCKETS];
} Delays;

/* The time of the run under way on an M; see cpu_time.c. */
typedef struct RunClock {
    _Atomic Nanos start, cpu_mark, unmarked;
    _Atomic uint32_t number;
    Nanos reading, read_at; /* Of the M's own clock, for Gs that are metered. */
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
    Group *group; /* For the life of its kernel thread. Only a worker takes part in it. */
    MKind kind;
    _Atomic uint8_t outside;
    _Atomic uint8_t call_kind;
    bool spinning, is_starting, is_call_predicted, owes_yield;
    _Atomic bool in_call, kicked, may_cut_call;
    _Atomic uint32_t calls;
    uint32_t draw;
    RunClock run;
    Counters counters;
    uint64_t chaos_draws;
    uint32_t number;
    Stamp called_at;
    Nanos spin_limit, timer_slack;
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

    OWN_LINE Delays delays;

    OWN_LINE Sighting seen;

    OWN_LINE struct rseq rseq; /* See monopoly.c. */
    _Atomic bool is_enrolled;

    OWN_LINE char local[M_LOCAL_SIZE]; /* For the runtime's user. */
};

/* A few Ps, with the workers that run them and all that they share. No wake-up, timer, poll or idle
 * cycle writes outside its group, unless another must help; see balance.c. */
struct Group {
    uint32_t id;
    _Atomic unsigned procs, processors; /* Its shares of Sched's. */
    P *_Atomic newest; /* A P is made when it is first needed, so walks follow the work. */
    OwnFd *poller;
    _Atomic Location location;
    _Atomic Stamp many_waiters_until; /* See direct.c. */
    _Atomic uint32_t suspect_call;    /* One more than the last call that blocked unexpectedly. */

    OWN_LINE _Atomic uint32_t idle_p_count, spinning_count;
    _Atomic uint32_t starting_count;   /* Ms that were woken without a P, and have yet to run. */
    _Atomic uint32_t watched_count;    /* Descriptors in the poller. */
    M *_Atomic watchers[MAX_WATCHERS]; /* The idle Ms that are blocked in the poller. */
    _Atomic Nanos watched_at;          /* When one last took events. */
    _Atomic Nanos self_polled_at;      /* When a busy P last showed that it needs none. */
    _Atomic uint32_t outside_limit;
    _Atomic bool has_backlog; /* The last poll may have left events in the kernel. */

    OWN_LINE _Atomic uint64_t census; /* See monopoly.c. */

    OWN_LINE _Atomic Nanos alarm; /* See alarm.c. */
    Lock alarm_lock;

    OWN_LINE Lock lock;                        /* Guards the rest. */
    unsigned made;                             /* How many Ps it has. */
    _Atomic Nanos flooded_until, misled_until; /* See policy.c. Hints, so they need no lock. */
    GList light;                               /* Gs that go before all others. */
    GList shared;
    P *idle_ps;
    M *idle_ms, *outside_ms;
    _Atomic uint32_t idle_m_count, outside_counts[OUTSIDE_KINDS];
    _Atomic uint32_t direct_count; /* Needs no lock, but changes when that is taken anyway. */
};

/* A bit for each group. */
typedef uint32_t GroupMask;
_Static_assert(MAX_POLLERS <= 32, "a GroupMask holds every group");

typedef struct Sched {
    SchedConfig config;
    P *ps;
    Group *groups;
    unsigned group_count, group_size;
    M *leader, *sysmon;
    _Atomic unsigned procs, processors;
    _Atomic unsigned chosen_procs; /* Only `weft procs` writes it; see sched_resize. */
    _Atomic unsigned p_count;      /* The most that `procs` has been. */
    _Atomic Nanos timer_slack;
    _Atomic Stamp stamp;
    _Atomic bool is_retired;     /* See sched_retire. */
    _Atomic Nanos lacked_m_at;   /* When there was last work for which no M could be made. */
    _Atomic bool is_heavy_stuck; /* No heavy G has had a turn for long. */

    OWN_LINE _Atomic GroupMask roomy; /* See balance.c. */
    OWN_LINE _Atomic GroupMask crowded;

    /* Gs that were preempted after a long run. They come by only once in a slice, so all groups
     * share them, which is fair. */
    OWN_LINE Lock heavy_lock;
    GList heavy;
} Sched;

extern Sched sched;

#define FOR_EACH_GROUP(group) \
    for (Group * (group) = sched.groups; (group) < sched.groups + sched.group_count; (group)++)

#define FOR_EACH_P(p, group) for (P * (p) = atomic_load(&(group)->newest); (p); (p) = (p)->older)

/* While a G runs on a worker, this is the worker's. */
static inline Group *group_of(const G *g)
{
    return sched.ps[g->last_p].group;
}

/* The first group is the last to lose its Ps. */
static inline Group *group_if_live(Group *group)
{
    return LIKELY(PEEK(group->procs)) ? group : sched.groups;
}

static inline bool group_has_queued(Group *group)
{
    return atomic_load(&group->shared.count) || atomic_load(&group->light.count);
}

static inline GroupMask group_bit(const Group *group)
{
    return (GroupMask)1 << group->id;
}

/* Writes the mask's line only if the bit is not yet set. */
static inline void group_mark(_Atomic GroupMask *mask, const Group *group)
{
    if (sched.group_count > 1 && !(atomic_load(mask) & group_bit(group)))
        *mask |= group_bit(group);
}

/* Only an M's own thread counts on it. */
#define COUNT(m, counter) POKE((m)->counters.counter, PEEK((m)->counters.counter) + 1)

/* For the same thread, to take samples: true once in so many calls. Steps of the golden ratio keep
 * time with no cycle of Gs. */
static inline bool m_draws(M *m, unsigned one_in)
{
    return UNLIKELY((m->draw += 0x9e3779b9) <= UINT32_MAX / one_in);
}

/* Every park reads this line, so it is written only when the value changes. */
static inline Stamp stamp_renew(Nanos now)
{
    Stamp stamp = (Stamp)(now >> STAMP_SHIFT);
    if ((int32_t)(stamp - PEEK(sched.stamp)) > 0)
        POKE(sched.stamp, stamp);
    return stamp;
}
