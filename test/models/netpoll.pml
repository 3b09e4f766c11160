/* Waits that park.
 * Variants: BROKEN_join_ignores_edges, BROKEN_clear_after_the_try, BROKEN_event_is_not_passed_on,
 * BROKEN_read_desc_before_announcing, BROKEN_close_does_not_await_a_try,
 * BROKEN_close_awaits_a_g_without_an_m, BROKEN_ask_before_clearing. */
#define DIRECT 0
#include "netpoll.inc"
