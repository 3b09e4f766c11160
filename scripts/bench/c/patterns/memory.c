/* Threads whose speed depends on the allocator and on the caches. */
#include <stdint.h>
#include <stdlib.h>

#include "pattern.h"

/* One operation allocates and frees `width` blocks of mixed sizes. */
static void churn_blocks(long me UNUSED)
{
    long count = shape->width;
    void *volatile blocks[count]; /* or the compiler would drop the calls */
    for (long i = 0; i < count; i++)
        blocks[i] = malloc(64 << i % 8);
    for (long i = 0; i < count; i++)
        free(blocks[i]);
}

/* One operation updates all of the thread's own table, out of order. */
static void sweep_table(long me UNUSED)
{
    enum { WORDS = 1 << 15, STRIDE = 40503 };
    static __thread volatile uint64_t *table;
    if (!table)
        table = calloc(WORDS, sizeof *table);
    CHECK(table);
    for (long i = 0; i < WORDS; i++)
        table[i * STRIDE % WORDS] += i;
}

const Pattern memory_patterns[] = {
    {"malloc_churn", repeat_body, churn_blocks, .threads = 64, .width = 64, .rounds = 3000},
    {"cache_bound", repeat_body, sweep_table, .threads = 32, .rounds = 400},
    {0},
};
