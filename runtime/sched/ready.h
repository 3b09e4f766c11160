/* Putting runnable Gs on queues. Callable on any M, but not in a handler that interrupted weft. */
#pragma once

#include "runtime/sched/model.h"

/* `g` runs next on this P, in what is left of the current slice. */
void ready_next(G *g);

/* `g` joins the back of this P's queue. */
void ready_last(G *g);

/* The first runs next and the rest join the back. Empties `list`. */
void ready_all(GList *list);

/* The three above use the global queue when the caller has no P; this one always does. */
void ready_global(GList *list);
void ready_one_global(G *g);

/* Queues `g` on the caller's own P, and wakes nobody. */
void ready_quietly(P *p, G *g);
