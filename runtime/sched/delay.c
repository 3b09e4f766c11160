#include "runtime/sched/delay.h"

COLD void delay_begin(G *g, unsigned weight)
{
    g->ready_at = clock_now();
    g->delay_weight = weight;
}

COLD void delay_begin_all(GList *list, unsigned weight)
{
    Nanos now = clock_now();
    for (G *g = list->first; g; g = g->link) {
        g->ready_at = now;
        g->delay_weight = weight;
    }
}

static unsigned bucket_of(Nanos delay)
{
    unsigned bucket = 0;
    for (Nanos bound = MICROSECOND; delay > bound && bucket < DELAY_BUCKETS - 1; bound *= 2)
        bucket++;
    return bucket;
}

COLD void delay_end(M *m, G *g)
{
    Nanos delay = clock_now() - g->ready_at;
    unsigned weight = g->delay_weight;
    _Atomic uint64_t *count = &m->delays.counts[bucket_of(delay)];
    g->delay_weight = 0;
    g->delay += delay * weight;
    POKE(*count, PEEK(*count) + weight);
    POKE(m->delays.total, PEEK(m->delays.total) + delay * weight);
}
