/* Putting runnable Gs on queues. Callable on any M, but not in a handler that interrupted weft. */
#pragma once

#include "runtime/mechanism/model.h"

/* `g` runs next on the caller's P, or joins the back of its queue. A light G goes before both, and
 * without a P they use the global queue. */
void ready_next(G *g);
void ready_last(G *g);

/* The first runs next unless another does, and the rest join the back. Empties `list`. */
void ready_all(GList *list);

/* For a G that was preempted after a long run. */
void ready_heavy(G *g);

/* Queues `g` on a P that the caller owns, and wakes nobody. */
void ready_quietly(P *p, G *g);
