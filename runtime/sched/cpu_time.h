/* Each G's processor time. Callable on any M, but not in a handler that interrupted weft. */
#pragma once

#include "runtime/sched.h"

/* Has it measured exactly from now on. */
void cpu_time_meter(G *g);

void cpu_time_switch_in(G *g);
void cpu_time_switch_out(G *g);

/* For sysmon: returns what `m` has used since the last sample, and charges it to `g`. */
Nanos cpu_time_sample(M *m, G *g, Nanos elapsed);
