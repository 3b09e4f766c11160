/* Homes that Threads keep until they end, for the sake of their locks. */
#pragma once

#include "shim/core/thread/thread.h"

/* With its lock held. Returns false if too many are kept, or no kernel thread can be made. */
bool kept_home_take(Thread *thread);

/* Once it has ended. */
void kept_home_reap(Thread *thread);
