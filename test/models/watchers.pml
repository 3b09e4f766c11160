/* Whoever leaves the netpoller without a watcher must get another, or rouse sysmon.
 * Variants: BROKEN_runner_leaves_nobody_watching, BROKEN_sleeper_leaves_nobody_watching,
 * BROKEN_home_leaves_nobody_watching. */
#define PS 1
#define MS 3
#define DEEDS 2
#define BRISK 0
#define CALLS 1
#define OUTSIDE 0
#define EVENTS 1
#include "idle.inc"
