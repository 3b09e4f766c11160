/* A Thread's child processes. */
#pragma once

#include "shim/core/call/call.h"

/* Call before making one, which must be done at home. Returns false if no home can be had. */
bool children_hold_home(Thread *thread);

Handler sys_wait;
