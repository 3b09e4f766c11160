/* How many processors the process may use, and so how many Ps it has by default. */
#pragma once

#include "runtime/sched.h"

/* At activation: fills in `procs`, `processors` and `survey`. `procs` is 0 for the default. */
void survey_configure(SchedConfig *config, unsigned procs);
