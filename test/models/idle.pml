/* Waking, stealing and going idle, while Gs hand their Ps off for calls.
 * Variants: BROKEN_look_before_leaving_the_spinners, BROKEN_last_spinner_wakes_nobody,
 * BROKEN_missing_spinner_is_not_made_up_for, BROKEN_spinner_gives_up_in_silence,
 * BROKEN_waker_trusts_a_dormant_sysmon, BROKEN_next_is_kept_without_sysmon. */
#define PS 2
#define MS 3
#define DEEDS 2
#define BRISK 0
#define CALLS 1
#define OUTSIDE 0
#define EVENTS 0
#include "idle.inc"
