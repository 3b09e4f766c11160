/* A P's lock-free run queue. Only the owner pushes; anyone pops or steals. */
#pragma once

#include "runtime/lock.h"
#include "runtime/sched.h"

enum { RUNQ_SLOTS = 256 };

typedef struct RunQueue {
    _Atomic uint32_t head, tail;
    G *_Atomic next;
    G *_Atomic slots[RUNQ_SLOTS];
} RunQueue;

/* When the queue is full, half of it and `g` go to `overflow`. */
void runq_push(RunQueue *queue, G *g, GList *overflow);
G *runq_pop(RunQueue *queue);

/* Returns the G that `g` displaces as the next to run. */
static inline G *runq_swap_next(RunQueue *queue, G *g)
{
    G *displaced = PEEK(queue->next);
    if (displaced && !monopoly_swap_pointer((void *_Atomic *)&queue->next, displaced, NULL))
        return atomic_exchange(&queue->next, g);
    /* Only the owner fills it. Pairs with runq_take_next. */
    atomic_store_explicit(&queue->next, g, memory_order_release);
    return displaced;
}

/* Anyone may call this. */
static inline G *runq_take_next(RunQueue *queue)
{
    G *g = PEEK(queue->next);
    return !g || monopoly_swap_pointer((void *_Atomic *)&queue->next, g, NULL)
               ? g
               : atomic_exchange(&queue->next, NULL);
}

/* Moves half of `victim` to the caller's empty `queue`, less the one G that it returns. */
G *runq_steal(RunQueue *queue, RunQueue *victim);

/* The G that has `ahead` others before it. Only a hint: it may be stale, or NULL. */
static inline G *runq_peek(RunQueue *queue, uint32_t ahead)
{
    uint32_t head = PEEK(queue->head);
    return PEEK(queue->tail) - head <= ahead ? NULL
                                             : PEEK(queue->slots[(head + ahead) % RUNQ_SLOTS]);
}

/* Not counting `next`. Only the owner gets an exact answer. */
static inline uint32_t runq_length(RunQueue *queue)
{
    uint32_t head = atomic_load(&queue->head);
    return atomic_load(&queue->tail) - head;
}

static inline bool runq_is_empty(RunQueue *queue)
{
    return !runq_length(queue) && !atomic_load(&queue->next);
}
