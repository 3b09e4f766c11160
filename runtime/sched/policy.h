/* The policy: every constant that steers the scheduler, and the decisions that use them. The other
 * files here carry these out. weft schedules the short runs between waits, and leaves the kernel
 * the long runs and the waits in the kernel. docs/architecture.md gives the rules, and the
 * measurement behind each constant. Callable on any M. */
#pragma once

#include "runtime/mechanism/model.h"

/* What it costs to wake a kernel thread. Less work than this is not worth another M. */
#define WAKE_COST (5 * MICROSECOND)
/* Beside a longer run, a wake-up through the kernel matters little. */
#define BRIEF_RUN (2 * WAKE_COST)
/* Gs that switch or wake more often than this run faster on one processor than on two. */
#define BRISK_EVENT MICROSECOND
/* About the longest that the kernel keeps a woken thread waiting. It bounds a chain of Gs that wake
 * each other, a backlog for which no M is woken, and a spin. */
#define SHORT_RUN (50 * MICROSECOND)
/* Light Gs that keep coming closer together than this are the load itself. */
#define FLOOD_GAP (200 * MICROSECOND)
/* A G that runs for longer than this between waits is not light, whatever the others do. */
#define LIGHT_RUN (200 * MICROSECOND)
/* A G that runs this long while others wait is left to the kernel. Sysmon's longest tick. */
#define LONG_RUN MILLISECOND
/* How long such a G runs while others like it wait. */
#define SLICE (4 * MILLISECOND)
/* An M that uses no processor time for this long is waiting where the gate cannot see. */
#define STALL (50 * MILLISECOND)
/* How long a spare M lives, and how often the number of processors is checked. */
#define LINGER SECOND

enum {
    /* A brisk P reads the clock once in this many switches and wake-ups. */
    WINDOW = 32,
    /* What has happened this many times in a row is expected to happen again. */
    STREAK = 4,
    /* The most Ms, for each processor, that run long Gs outside the Ps. */
    OUTSIDE_PER_PROCESSOR = 4,
    /* The most Gs of a group that wait directly, beyond one for each P. */
    FEW_WAITERS = 6,
    /* Waits for input after which a G sees whether giving way, or a try, would do instead. */
    TRIAL_WAITS = 64,
};

/* With fewer Ps than processors the kernel would not enforce the limit, so every G needs a P. */
static inline bool policy_is_strict(void)
{
    return PEEK(sched.procs) < PEEK(sched.processors);
}

/* Whether an idle P would add a processor. Beyond that, its M would only take turns with others. */
static inline bool policy_has_spare_p(Group *group)
{
    uint32_t idle = atomic_load(&group->idle_p_count);
    return idle && idle + nanos_max(1, PEEK(group->processors)) > PEEK(group->procs);
}

static inline bool policy_lacks_ms(Nanos now)
{
    return now - PEEK(sched.lacked_m_at) < STALL;
}

/* Whether heavy Gs take turns on the Ps, since they cannot count on an M outside. */
static inline bool policy_heavy_needs_p(Nanos now)
{
    return policy_is_strict() || policy_lacks_ms(now) || PEEK(sched.is_heavy_stuck);
}

/* Call when `g` begins to wait. One run that an interrupt stretched must not make it seem heavy, so
 * its usage grows by steps. */
static inline void policy_end_burst(G *g)
{
    uint32_t most = STREAK * g->usage + WAKE_COST;
    g->usage = (g->usage * (STREAK - 1) + (g->burst < most ? g->burst : most)) / STREAK;
    g->burst = 0;
}

static inline void policy_add_to_burst(G *g, Nanos used)
{
    g->burst = nanos_min(g->burst + used, LONG_RUN);
}

/* A G that gives way is not heavy, but its work so far still counts toward its usage. */
static inline void policy_note_yield(G *g)
{
    g->burst = nanos_min(g->burst, SHORT_RUN);
}

/* Whether a G that was preempted waits among the heavy ones. */
static inline bool policy_is_heavy(const G *g)
{
    return g->burst >= LONG_RUN / 2;
}

/* Whether a G that is ready goes before those on `p`, because it has lately used much less time. */
bool policy_is_light(const G *g, P *p);

/* Call before `count` Gs go first on those grounds. */
void policy_count_light(Group *group, uint32_t count);

/* For sysmon: call when one of them, outside the Ps, has run for too long to count as light. */
void policy_count_light_run(Group *group, const G *g, Nanos cpu_time);

/* Whether the Gs that wait on `p` are worth waking an M for. `is_running`: a G is running there. */
bool policy_wants_help(P *p, bool is_running);

/* Whether `p` switches and polls so often that a watcher would only race with it. */
bool policy_polls_for_itself(P *p);

/* Whether `g`, which is about to wait on `p`, would soon be back if it only gave way. */
bool policy_may_give_way(P *p, const G *g);

/* How many idle Ms may wait in the netpoller. */
unsigned policy_watcher_limit(Group *group);

/* Whether one more heavy G, or one more light one, may run outside the Ps. */
bool policy_has_room_for_heavy(Group *group);
bool policy_has_room_for_light(Group *group);

/* Whether the light Gs that wait can be left to a spinner that has the last free P. */
bool policy_spinner_will_do(Group *group);

/* Whether a G that is back from a call that blocks is likely to be one of many. */
bool policy_is_crowd_in_calls(Group *group);

/* For sysmon: shares the processors between the Ps and the heavy Gs, given what the Ps have. */
void policy_set_outside_limit(Group *group, unsigned busy_ps, unsigned queued);

/* Whether more Gs run outside the Ps than may, whatever the Ps have. */
bool policy_is_overfull(Group *group);

/* For sysmon: what to do with a run, on a P or outside. */
typedef enum Verdict { LET_RUN, LEAVE_P, PREEMPT, IS_STALLED, IS_IN_CALL } Verdict;

typedef struct RunReport {
    Nanos age, cpu_time, stalled_for, in_call_for; /* The last is -1 outside a call. */
    bool is_brief_call;
    bool may_be_faulting; /* The process lately waited for pages, with time to spare. */
} RunReport;

/* `are_gs_queued`: some that are not heavy wait for the P. */
Verdict policy_judge_on_p(Group *group, const RunReport *run, bool are_gs_queued);
Verdict policy_judge_outside(Group *group, const RunReport *run);
