/* Measures how long Gs wait to run once they are ready. It is always on, so that a tool need only
 * read. Two readings of the clock cost more than a switch, so where runs are brief only one wait in
 * many is timed, and counts for as many. Callable on any M. */
#pragma once

#include "runtime/sched/policy.h"

/* How many waits a timed one stands for: on a brisk P, and on one whose runs are merely short. */
enum { DELAY_BRISK_WEIGHT = 512, DELAY_SHORT_WEIGHT = 16 };

/* For whoever is about to queue these Gs. */
void delay_begin(G *g, unsigned weight);
void delay_begin_all(GList *list, unsigned weight);

/* For the M that is about to run a G whose `delay_weight` is set. */
void delay_end(M *m, G *g);

/* For Gs that are about to be queued on or near `p`: their weight, or 0 to leave them untimed. */
static inline unsigned delay_draw(M *m, P *p)
{
    if (PEEK(p->is_brisk))
        return m_draws(m, DELAY_BRISK_WEIGHT) ? DELAY_BRISK_WEIGHT : 0;
    if (PEEK(p->pace.mean_run) < SHORT_RUN / 2)
        return m_draws(m, DELAY_SHORT_WEIGHT) ? DELAY_SHORT_WEIGHT : 0;
    return 1;
}
