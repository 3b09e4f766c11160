/* Affinity, policy and priority. In an interlude. */
#pragma once

#include "shim/gate/call.h"

/* The first two take the thread's id as their first argument; the others after a `which`. */
Handler sys_get_scheduling, sys_set_scheduling, sys_get_priority, sys_set_priority;
