/* Sysmon must make up for a P that keeps its queue, absorbs another's or misjudges a backlog,
 * and for an M that cannot be made.
 * Variants: BROKEN_no_invitation, BROKEN_no_rousing, BROKEN_sysmon_ignores_timers_of_idle_ps. */
#define SYSMON 1
#define RECALL 0
#define WORKERS 2
#define DEEDS 1
#include "idle.inc"
