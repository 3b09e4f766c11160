/* Threads' ids and names. On a G. */
#pragma once

#include "shim/core/call/call.h"

/* For calls whose first argument may be a thread's id, and for two that hold it elsewhere. */
Handler sys_about_thread, sys_capget, sys_capset;
Handler sys_getpid, sys_gettid;
