/* The order in which a P looks for work. */
#pragma once

#include "runtime/sched.h"

/* On a worker's own stack: returns its next G, sleeping until there is one. */
G *find_runnable(M *m);

/* For a yield, on a worker's own stack: returns whether its P now has a G to run. */
bool find_other(M *m);
