/* The monitor: a kernel thread without a P that acts on what the Ps cannot see while they run. */
#pragma once

#include "runtime/sys.h"

bool sysmon_start(void);

/* Ends it again. Only while no worker has been started. */
void sysmon_stop(void);

/* Call after taking an idle P: sysmon sleeps while all of them are idle. */
void sysmon_rouse(void);
