/* The scheduler's face. Unless a comment says otherwise, call these on a G, holding no Lock. */
#pragma once

#include "runtime/model.h"
#include "runtime/trace.h"

/* Acquires what the scheduler needs, and makes the calling kernel thread the leader, running the G
 * that it returns. Returns NULL if memory is short. */
G *sched_init(const SchedConfig *config);

/* Starts sysmon and a worker, and moves the caller to the worker unless it is pinned. Returns
 * false, with no other kernel thread left, if one could not be made. */
bool sched_start(void);

/* Runs a G from g_alloc whose Context is ready. */
void g_start(G *g);
noreturn void g_exit(void);

/* Lets other Gs run or, if there are none, other kernel threads. */
void g_yield(void);

/* Answers ATTENTION_PREEMPT. */
void g_preempted(void);

/* For the runtime: switches away, then calls `commit` on the M's own stack. The G is no longer
 * running there, and `commit` either arranges for it to run later or returns it to go on now. */
void sched_switch(G *(*commit)(M *, G *), Stop why);

/* For the runtime: the body of a worker or a home. */
noreturn void sched_run(M *m);

typedef struct Stats {
    uint64_t gs_made, peak_gs, peak_ms, switches, steals, handoffs, preemptions, polls, traps;
} Stats;

/* Callable anywhere. */
Stats sched_stats(void);
