/* Whether Ms that stand still are waiting for pages. For sysmon only. */
#pragma once

#include "runtime/sys.h"

/* Call at each look that finds processors to spare. `stopped_at` is the latest look by which an M
 * that now stands still, outside any call, had stopped; or 0 if there is none. */
bool faults_are_likely(Nanos now, Nanos stopped_at);
