/* While one M alone is awake, it needs no locked instructions. monopoly.c has the protocol. */
#pragma once

#include "runtime/sched.h"

/* Call while the process has one kernel thread, and then on each new worker. */
void monopoly_init(void);
void monopoly_enroll(M *m);

/* An M is awake from its start, and brackets its long sleeps with these. Between them it takes no
 * Lock and runs none of the program. */
void monopoly_sleep(M *m);
void monopoly_wake(M *m);

/* For sysmon, between those two: if just one worker is awake, it gets the monopoly. */
void monopoly_offer(void);
