/* A brisk P wakes nobody, so sysmon must tick for as long as its owner may think that it is one.
 * Variants: BROKEN_brisk_without_sysmon, BROKEN_sysmon_ignores_a_claimed_p,
 * BROKEN_sysmon_reads_is_brisk_last. */
#define PS 2
#define MS 2
#define DEEDS 3
#define BRISK 1
#define CALLS 1
#define OUTSIDE 0
#define EVENTS 0
#include "idle.inc"
