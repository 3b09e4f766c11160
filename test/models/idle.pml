/* Spinning and going idle must need no help from sysmon while every P shares its queue.
 * Variants: BROKEN_look_before_leaving_the_spinners, BROKEN_last_spinner_wakes_nobody,
 * BROKEN_poller_not_told_of_a_timer, BROKEN_backlog_wakes_nobody. */
#define SYSMON 0
#define RECALL 0
#define WORKERS 3
#define DEEDS 1
#include "idle.inc"
