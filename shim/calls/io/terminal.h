/* Calls on what may be a terminal. */
#pragma once

#include "shim/core/call/call.h"

/* A terminal refuses a background job, rather than stop it, if the caller blocks the signal for
 * that. So this makes the call with those signals as the Thread has them. */
Handler terminal_call;

Handler sys_ioctl;
