/* What sysmon does at each look: retaking Ps, preempting Gs, and inviting thieves. */
#pragma once

#include "runtime/sched.h"

typedef struct Verdict {
    Nanos next_look;
    bool saw_no_work, deserves_monopoly;
} Verdict;

/* For sysmon only. */
Verdict watch_look(void);

/* Whether `g` has used a whole slice since it last parked. Callable anywhere. */
bool watch_is_expired(G *g);
