/* A wait in the real call, which may be cut at any time, beside one that parks.
 * Variants: BROKEN_close_does_not_await_a_try, BROKEN_close_kicks_once,
 * BROKEN_cut_call_is_not_watched, BROKEN_cut_call_parks_without_a_try,
 * BROKEN_direct_wait_ends_the_watch_of_others. */
#define DIRECT 1
#include "netpoll.inc"
