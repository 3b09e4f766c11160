/* Robust lists: the locks that must learn of their owner's end. */
#pragma once

#include "shim/gate/call.h"

Handler sys_set_robust_list, sys_get_robust_list;

/* On a Thread that is ending: marks its locks and wakes a waiter of each. Those that it holds under
 * its home's id are left on the list. */
void robust_release_all(Thread *thread);

/* Once that Thread has left its stack: ends its home, so that the kernel releases the rest. */
void robust_await_kernel(Thread *thread);
