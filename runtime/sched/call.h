/* What sysmon does about real system calls. */
#pragma once

/* When Gs are waiting and no M can be made: cuts one blocked call short, or preempts one long run.
 * The call's G must use call_pause before it makes the call again. */
void call_recall_m(void);
