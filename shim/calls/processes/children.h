/* A Thread's child processes. */
#pragma once

#include "shim/core/call/call.h"

/* Call before making one, which must be done at home. Returns false if no home can be had. */
bool children_hold_home(Thread *thread);

Handler sys_wait;

/* After that: whether it keeps the home for the rest of its life. */
bool children_keep_home(Thread *thread);

/* Once it has ended. */
void children_reap(Thread *thread);
