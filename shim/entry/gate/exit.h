/* The end of a thread or of the program, which concerns every subject. */
#pragma once

#include "shim/core/call/call.h"

/* SchedConfig.reap */
void exit_reap(G *g);

Handler sys_exit, sys_exit_group, sys_exec;

/* On any M: ends a Thread whose home is gone. */
void exit_without_home(Thread *thread);
