/* Sleeping and yielding. */
#pragma once

#include "shim/core/call/call.h"

Handler sys_nanosleep, sys_clock_nanosleep, sys_sched_yield;
