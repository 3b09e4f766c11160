/* A library that wraps pthread_mutex_lock sees every call, even when weft could do without libc. */
#include "plugins/tally.h"
#include "support/common.h"

enum { TURNS = 20000 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t turns[2];

static void lock_in_turn(long me)
{
    long before = tally_of_locks();
    for (long i = 0; i < TURNS; i++) {
        MUST(sem_wait(&turns[me]));
        CHECK_EQ(pthread_mutex_lock(&mutex), 0);
        CHECK_EQ(pthread_mutex_unlock(&mutex), 0);
        MUST(sem_post(&turns[!me]));
    }
    CHECK_EQ(tally_of_locks() - before, TURNS);
}

CASE(sees_every_lock)
{
    MUST(sem_init(&turns[0], false, 1));
    MUST(sem_init(&turns[1], false, 0));
    crowd_run(2, lock_in_turn);
}
