/* The monitor: a kernel thread without a P that acts on what the Ps cannot see while they run. */
#pragma once

#include "runtime/sched.h"

bool sysmon_start(void);

/* Ends it again. Only while no worker has been started. */
void sysmon_stop(void);

/* Call these after making what sysmon must see. Whether it ticks; the same, but it is made to; and
 * for work that can wait for a SLICE. */
bool sysmon_is_ticking(void);
void sysmon_rouse(void);
void sysmon_keep_dozing(void);

/* Has it look at once. */
void sysmon_hurry(void);

/* Has it queue `g`, for a caller that must take no Lock. */
void sysmon_ready(G *g);
