/* What sysmon does about real system calls. */
#pragma once

/* When Gs are waiting and no M can be made: cuts one blocked call short. Its G must let others run
 * before it makes the call again. */
void call_recall_m(void);
