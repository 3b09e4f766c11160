/* What sysmon does at each look: it has each run judged, covers for the groups, and decides when to
 * look again. */
#pragma once

#include "runtime/sys.h"

typedef enum Alertness { DORMANT, DOZING, TICKING } Alertness;

typedef struct Outlook {
    Alertness alertness;
    Nanos next_look; /* If it is TICKING. */
    bool deserves_monopoly;
} Outlook;

/* Both are for sysmon only. */
Outlook watch_look(bool was_roused);
Alertness watch_alertness_needed(void);
