/* A library that wraps sem_post sees every call, even when weft could do without libc. */
#include "plugins/posts.h"
#include "support/common.h"

enum { TURNS = 20000 };

static sem_t turns[2];

static void post_in_turn(long me)
{
    long before = count_posts();
    for (long i = 0; i < TURNS; i++) {
        MUST(sem_wait(&turns[me]));
        MUST(sem_post(&turns[!me]));
    }
    CHECK_EQ(count_posts() - before, TURNS);
}

CASE(sees_every_post)
{
    MUST(sem_init(&turns[0], false, 1));
    MUST(sem_init(&turns[1], false, 0));
    crowd_run(2, post_in_turn);
}
