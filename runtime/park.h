/* Parking a G. A park can end for no reason, so every caller loops on a condition of its own. */
#pragma once

#include "runtime/model.h"

/* On a G: waits for g_wake, which may have come already, or the deadline. Returns true if the
 * deadline has passed. */
bool g_park(Nanos deadline);

/* On any M, once the condition that `g` waits for holds. A stale G is harmless. */
void g_wake(G *g);

/* The same, but leaves the queueing to the caller, who passes `list` to ready_all. */
void g_wake_onto(G *g, GList *list);

/* On any M: wakes the Gs whose deadlines have passed. */
void park_wake_due(Timers *timers, Nanos now);

/* Only a hint, for reports. */
bool g_is_parked(G *g);
