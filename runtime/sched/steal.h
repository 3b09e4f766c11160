/* Taking work from other Ps. */
#pragma once

#include "runtime/sched/model.h"

/* On a spinning M whose P is empty. Keeps trying for as long as trying has lately paid. */
G *steal_spin(M *m);

/* One attempt on each P. The caller's P must be empty. */
G *steal_once(M *m);

/* For a P that is about to take on new work: takes from one that has not switched since the last
 * call, as when the kernel has set its M aside. The caller's P must be empty. */
G *steal_from_stalled(P *p);

/* Whether some P has Gs that it would give up. Callable anywhere. */
bool steal_is_possible(void);
