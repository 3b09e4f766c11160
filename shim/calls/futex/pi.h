/* The priority-inheriting operations. The lock is handed straight to its first waiter, and
 * inherit.h sees to the priorities. */
#pragma once

#include "shim/calls/futex/table.h"

long futex_pi_lock(Thread *thread, FutexKey key, Deadline deadline, bool only_try);
long futex_pi_unlock(Thread *thread, FutexKey key);
long futex_pi_requeue(FutexKey from, uint32_t expected, FutexKey to, int most);

/* After a wait that futex_pi_requeue may have ended: whether the Thread now owns the lock. */
bool futex_pi_is_owner(Thread *thread, FutexKey key);

/* For a thread that is ending: gives up one lock that it owns, or all that have waiters. */
void futex_pi_abandon(FutexKey key, int tid);
void futex_pi_abandon_all(int tid);
