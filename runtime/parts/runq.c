/* The owner alone writes `tail`. Every consumer reads slots first and then claims them by moving
 * `head`, so a claim that fails discards whatever was read. */
#include "runtime/parts/runq.h"

#include "runtime/parts/g.h"

static G *slot_at(RunQueue *queue, uint32_t index)
{
    return PEEK(queue->slots[index % RUNQ_SLOTS]); /* Ordered by the load of `tail`. */
}

static void publish(RunQueue *queue, uint32_t tail)
{
    atomic_store_explicit(&queue->tail, tail, memory_order_release); /* Pairs with runq_steal. */
}

static COLD bool spill_half(RunQueue *queue, uint32_t head, GList *overflow)
{
    if (!atomic_compare_exchange_strong(&queue->head, &head, head + RUNQ_SLOTS / 2))
        return false;
    /* Only the owner overwrites slots, so it may read these after the claim. */
    for (uint32_t i = 0; i < RUNQ_SLOTS / 2; i++)
        glist_push(overflow, slot_at(queue, head + i));
    return true;
}

void runq_push(RunQueue *queue, G *g, GList *overflow)
{
    for (;;) {
        uint32_t head = atomic_load(&queue->head), tail = PEEK(queue->tail);
        if (LIKELY(tail - head < RUNQ_SLOTS)) {
            POKE(queue->slots[tail % RUNQ_SLOTS], g);
            publish(queue, tail + 1);
            return;
        }
        if (spill_half(queue, head, overflow)) {
            glist_push(overflow, g);
            return;
        }
    }
}

G *runq_pop(RunQueue *queue)
{
    uint32_t head = atomic_load(&queue->head);
    while (head != atomic_load(&queue->tail)) {
        G *g = slot_at(queue, head);
        if (monopoly_swap(&queue->head, head, head + 1) ||
            atomic_compare_exchange_weak(&queue->head, &head, head + 1))
            return g;
    }
    return NULL;
}

G *runq_steal(RunQueue *queue, RunQueue *victim)
{
    uint32_t tail = PEEK(queue->tail);
    for (;;) {
        uint32_t head = atomic_load(&victim->head);
        uint32_t count = atomic_load(&victim->tail) - head;
        count -= count / 2;
        if (!count)
            return NULL;
        if (count > RUNQ_SLOTS / 2)
            continue; /* `head` moved on between the two loads. */
        G *first = slot_at(victim, head);
        for (uint32_t i = 1; i < count; i++)
            POKE(queue->slots[(tail + i - 1) % RUNQ_SLOTS], slot_at(victim, head + i));
        if (atomic_compare_exchange_strong(&victim->head, &head, head + count)) {
            publish(queue, tail + count - 1);
            return first;
        }
    }
}
