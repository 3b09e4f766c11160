/* Threads' processor-time clocks. On the calling G. */
#pragma once

#include "shim/gate/call.h"

/* The id of the thread that `clock` measures, or 0 if it is another kind of clock. */
int cpu_clock_owner(const Thread *caller, clockid_t clock);

/* clock_nanosleep, for a clock that the scheduler's timers cannot follow. */
Handler cpu_clock_sleep;

Handler sys_clock_gettime, sys_clock_getres, sys_getrusage;
