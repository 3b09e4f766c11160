/* The service: it notices signals and changes of the clock, and trims the stack pool. It is what
 * the leader does while the first Thread is away. */
#pragma once

#include "runtime/sched.h"

/* SchedConfig.leader_duty */
void service_run(M *m);
