/* What a Thread has used: system time, faults, I/O and switches. */
#pragma once

#include "shim/core/call/call.h"

/* At activation, on the leader: the first Thread keeps what it has used so far. */
void usage_adopt_first(void);

/* SchedConfig.meter */
void usage_meter(G *g, bool is_arriving);

/* Once a Thread that has ended has left its stack. */
void usage_reap(Thread *thread);

Handler sys_getrusage;
