/* The birth and death of Threads. */
#pragma once

#include "shim/gate/call.h"

/* At activation: takes over what the kernel holds for the first thread. */
bool lifecycle_adopt_first(Thread *thread, SignalSet mask, SignalSet pending);

/* SchedConfig.reap */
void lifecycle_reap(G *g);

Handler sys_clone, sys_clone3, sys_exit, sys_exit_group, sys_set_tid_address;
