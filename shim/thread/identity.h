/* Threads' ids and names. On a G. */
#pragma once

#include "shim/gate/call.h"

bool identity_is_live_g(int tid);

/* The kernel thread whose state is that of the Thread `tid`. Any other id is returned as it is. */
int identity_stand_in(int tid);

/* Takes up to `size` bytes of the program's string. Returns 0 or minus an error. */
long identity_set_name(int tid, const char *name, size_t size);

/* For calls whose first argument may be a thread's id, and for two that hold it elsewhere. */
Handler sys_about_thread, sys_capget, sys_capset;
Handler sys_gettid;
