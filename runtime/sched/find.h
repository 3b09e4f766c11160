/* The order in which a P looks for work. */
#pragma once

#include "runtime/sched.h"

/* On a worker's own stack: returns its next G, sleeping until there is one. */
G *find_runnable(M *m);

/* For a yield, on the stack of a worker that has a P: returns another G to run, or NULL. */
G *find_other(M *m);

/* The same, but a heavy G only in its usual turn, and none of another P's. */
G *find_brief(M *m);
