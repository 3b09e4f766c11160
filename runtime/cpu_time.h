/* Each G's processor time. Callable on any M, but not in a handler that interrupted weft. */
#pragma once

#include "runtime/model.h"

/* Returns the time that `g` has used, and has it measured exactly from now on. */
Nanos cpu_time_read(G *g);
void cpu_time_meter(G *g);

/* The same time, without that cost. */
Nanos cpu_time_estimate(G *g);

/* The id of the clock that counts the processor time of a kernel thread. */
static inline clockid_t cpu_time_clock(int tid)
{
    enum { ID_SHIFT = 3, PER_THREAD = 4, PRECISE = 2 };
    return (clockid_t)(~(unsigned)tid << ID_SHIFT | PER_THREAD | PRECISE);
}

/* For the runtime. */
void cpu_time_switch_in(G *g);
void cpu_time_switch_out(G *g);

/* For sysmon: returns what `m` has used since the last sample, and charges it to `g`. */
Nanos cpu_time_sample(M *m, G *g, Nanos elapsed);
