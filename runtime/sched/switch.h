/* Switching away from a G, and the loop of an M. */
#pragma once

#include "runtime/mechanism/model.h"
#include "runtime/view.h"

/* Switches away, then calls `commit` on the M's own stack. The G is no longer running there, and
 * `commit` either arranges for it to run later or returns it to go on now. */
void sched_switch(G *(*commit)(M *, G *), Stop why);

/* The body of a worker or a home. */
noreturn void sched_run(M *m);

/* A `commit` that queues the G. */
G *commit_requeue(M *m, G *g);

/* The first half of a switch: times the run, and leaves `m` with its P claimed or with none. */
void sched_end_run(M *m, G *g, Stop why);

/* Lets `g` go on upon `m`, which has no P. */
void sched_run_outside(M *m, G *g, Outside outside);
