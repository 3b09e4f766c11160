/* Light and heavy Gs, and the Ms that run them outside the Ps, where that is allowed and where not.
 * Variants: BROKEN_room_runs_out_in_silence, BROKEN_one_m_serves_every_light_g,
 * BROKEN_m_is_trusted_to_run_what_it_queued, BROKEN_heavy_g_without_a_doze,
 * BROKEN_too_many_go_outside_unseen. */
#define PS 1
#define MS 3
#define DEEDS 2
#define BRISK 0
#define CALLS 1
#define OUTSIDE 1
#define EVENTS 0
#include "idle.inc"
