/* Putting runnable Gs on queues. Callable on any M, but not in a handler that interrupted weft. */
#pragma once

#include "runtime/mechanism/model.h"

/* `g` runs next on the caller's P, or joins the back of its queue. A light G goes before both, and
 * without a P they use the shared queue of the group where they last ran. */
void ready_next(G *g);
void ready_last(G *g);

/* The first runs next unless another does, and the rest join the back. Empties `list`. */
void ready_all(GList *list);

/* They join a group's shared queue. Empties `list`. */
void ready_in(Group *group, GList *list);

/* For a G that was preempted after a long run. */
void ready_heavy(G *g);

/* Queues `g` on a P that the caller owns, and wakes nobody. */
void ready_quietly(P *p, G *g);

/* Moves one of `parts` of a group's shared queue, and at least one G, to the back of a P that the
 * caller owns. Returns how many Gs that part had, even if the P lacked room for some. */
uint32_t ready_admit(P *p, Group *group, unsigned parts);

/* The first G of a queue that Ps share, or NULL. */
static inline G *ready_take(GList *queue, Lock *lock)
{
    if (LIKELY(!PEEK(queue->count)))
        return NULL;
    lock_take(lock);
    G *g = glist_pop(queue);
    lock_drop(lock);
    return g;
}
