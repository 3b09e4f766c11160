/* Threads' processor-time clocks. On the calling G. */
#pragma once

#include "shim/core/call/call.h"

/* clock_nanosleep, for a clock that the scheduler's timers cannot follow. */
Handler cpu_clock_sleep;

Handler sys_clock_gettime, sys_clock_getres;
