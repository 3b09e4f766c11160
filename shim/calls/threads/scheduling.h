/* Affinity, policy and priority. On a borrowed stack. */
#pragma once

#include "shim/core/call/call.h"

/* The first two take the thread's id as their first argument; the others after a `which`. */
Handler sys_get_scheduling, sys_set_scheduling, sys_get_priority, sys_set_priority;
