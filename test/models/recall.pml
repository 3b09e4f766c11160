/* When every M is in a blocking call and no more can be made, sysmon must get one back.
 * Variants: BROKEN_no_recall. */
#define SYSMON 1
#define RECALL 1
#define WORKERS 2
#define DEEDS 2
#include "idle.inc"
