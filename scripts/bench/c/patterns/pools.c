/* A caller hands a batch of tasks to a pool of workers, and waits for them all. */
#include "pattern.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t offered = PTHREAD_COND_INITIALIZER;
static pthread_cond_t finished = PTHREAD_COND_INITIALIZER;
static long untaken;
static long unfinished;

static void take_tasks(long me UNUSED)
{
    pthread_mutex_lock(&lock);
    for (;;) {
        while (untaken == 0)
            pthread_cond_wait(&offered, &lock);
        untaken--;
        pthread_mutex_unlock(&lock);
        work(shape->grain);
        pthread_mutex_lock(&lock);
        if (--unfinished == 0)
            pthread_cond_signal(&finished);
    }
}

static void offer_batches(long me UNUSED)
{
    pthread_mutex_lock(&lock);
    for (long i = 0; i < shape->rounds; i++) {
        untaken = unfinished = shape->threads;
        pthread_cond_broadcast(&offered);
        while (unfinished)
            pthread_cond_wait(&finished, &lock);
    }
    pthread_mutex_unlock(&lock);
}

/* `rounds` batches, with a task of `grain` for each of `threads`. The cost is a batch's. */
static double pool(void)
{
    start_threads(shape->threads, take_tasks);
    return per(run_threads(1, offer_batches), shape->rounds);
}

const Pattern pool_patterns[] = {
    {"pool_5us", pool, .threads = 2, .grain = 5 * US, .rounds = 10000},
    {"pool_20us", pool, .threads = 2, .grain = 20 * US, .rounds = 6000},
    {"pool_60us", pool, .threads = 2, .grain = 60 * US, .rounds = 3000},
    {"pool_200us", pool, .threads = 2, .grain = 200 * US, .rounds = 1200},
    {"pool_500us", pool, .threads = 2, .grain = 500 * US, .rounds = 500},
    {"pool_2ms", pool, .threads = 2, .grain = 2 * MS, .rounds = 120},
    {"pool_of_8_5us", pool, .threads = 8, .grain = 5 * US, .rounds = 4000},
    {"pool_of_8_50us", pool, .threads = 8, .grain = 50 * US, .rounds = 1200},
    {"pool_of_64_20us", pool, .threads = 64, .grain = 20 * US, .rounds = 400},
    {0},
};
