/* Taking work from other Ps. */
#pragma once

#include "runtime/mechanism/model.h"

/* On a spinning M whose P is empty. Keeps trying for as long as trying has lately paid. */
G *steal_spin(M *m);

/* One attempt on each P of its group, and then on the groups that have asked for help; the nearest
 * first. The caller's P must be empty. */
G *steal_once(M *m);

/* Whether some P of the group has Gs that it would give up. Callable anywhere. */
bool steal_is_possible(Group *group);
