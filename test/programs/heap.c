/* Work for whichever allocator is loaded: its per-thread caches, its locks and its fork hooks. */
#include "support/common.h"

static unsigned char *_Atomic shelves[64];

static void trade_blocks(long index)
{
    unsigned seed = index;
    for (int i = 0; i < 20000; i++) {
        unsigned char units = 1 + rand_r(&seed) % 200;
        unsigned char *block = malloc(units * 16L);
        CHECK(block);
        memset(block, units, units * 16L);
        block = atomic_exchange(&shelves[rand_r(&seed) % COUNT_OF(shelves)], block);
        if (block)
            CHECK_EQ(block[block[0] * 16L - 1], block[0]);
        free(block);
        if (i % 4000 == 0)
            reschedule();
    }
}

CASE(blocks_pass_between_threads)
{
    for (int generation = 0; generation < 2; generation++)
        crowd_run(SEVERAL, trade_blocks);
    child_join(child_start(trade_blocks, 0));
}
