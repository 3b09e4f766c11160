/* Taking work from other Ps. */
#pragma once

#include "runtime/sched.h"

/* On a spinning M whose P is empty. Keeps trying for as long as trying has lately paid. */
G *steal_spin(M *m);

/* One attempt on each P. The caller's P must be empty. */
G *steal_once(M *m);

/* Whether some P has Gs that it would give up. Callable anywhere. */
bool steal_is_possible(void);
