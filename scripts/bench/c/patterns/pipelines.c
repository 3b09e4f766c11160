/* Items pass through stages of equal work, each of which is a thread. */
#include "pattern.h"

static sem_t *waiting;

static void pass_item(long me)
{
    CHECK(sem_wait(&waiting[me]) == 0);
    work(shape->grain);
    sem_post(&waiting[(me + 1) % shape->threads]);
}

/* `rounds` items spend `grain` in each of `threads`, `width` at a time. The cost is an item's. */
static double pipeline(void)
{
    waiting = make_semaphores(shape->threads);
    for (long i = 0; i < shape->width; i++)
        sem_post(&waiting[0]);
    return repeat_body() * (double)shape->threads;
}

#define STAGES(count, depth) pipeline, pass_item, .threads = (count), .width = (depth)

const Pattern pipeline_patterns[] = {
    {"pipeline_2us", STAGES(2, 8), .grain = 2 * US, .rounds = 80000},
    {"pipeline_5us", STAGES(2, 8), .grain = 5 * US, .rounds = 40000},
    {"pipeline_50us", STAGES(2, 8), .grain = 50 * US, .rounds = 5000},
    {"pipeline_500us", STAGES(2, 8), .grain = 500 * US, .rounds = 500},
    {"pipeline_shallow_20us", STAGES(2, 2), .grain = 20 * US, .rounds = 8000},
    {"pipeline_of_4_20us", STAGES(4, 8), .grain = 20 * US, .rounds = 6000},
    {"pipeline_of_16_5us", STAGES(16, 32), .grain = 5 * US, .rounds = 5000},
    {0},
};
