/* Every part at once, which leaves room for just one deed.
 * Variants: BROKEN_shared_g_leaves_nobody_watching. */
#define PS 2
#define MS 2
#define DEEDS 1
#define BRISK 1
#define CALLS 1
#define OUTSIDE 1
#define EVENTS 1
#include "idle.inc"
