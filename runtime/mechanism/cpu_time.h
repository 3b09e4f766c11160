/* Timing the runs of Gs. Callable on any M, but not in a handler that interrupted weft. */
#pragma once

#include "runtime/mechanism/model.h"

/* For `m` itself: starts its next run at `now`. */
static inline void run_restart(M *m, Nanos now)
{
    POKE(m->run.start, now);
}

/* For `m` itself: charges `g` with the time since that, returns it, and restarts. */
Nanos run_charge(M *m, G *g, Nanos now);

/* The processor time of an M, and how much of such a total belongs to the run under way. */
Nanos m_cpu_time(M *m);
bool m_is_on_processor(M *m);
Nanos run_cpu_time(M *m, Nanos total);

/* Has a G measured exactly from now on, by the two calls below. */
void cpu_time_meter(G *g);
void cpu_time_switch_in(G *g);
void cpu_time_switch_out(G *g);
