/* Threads that each have a random sequence. */
#include "stress.h"

typedef struct {
    Role *role;
    void *shared;
    long index;
    uint64_t seed;
} Part;

static __thread uint64_t state;

void random_seed(uint64_t seed)
{
    state = seed;
}

/* SplitMix64, for which neighbouring seeds give unrelated sequences. */
long random_below(long bound)
{
    uint64_t bits = state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (long)((bits ^ bits >> 31) % bound);
}

static void play(long address)
{
    Part part = *(Part *)address;
    free((Part *)address);
    random_seed(part.seed);
    part.role(part.shared, part.index);
}

pthread_t role_start(Role *role, void *shared, long index)
{
    Part *part = malloc(sizeof *part);
    CHECK(part);
    *part = (Part){role, shared, index, random_below(LONG_MAX)};
    return thread_start(play, (long)part);
}

void roles_run(long count, Role *role, void *shared)
{
    pthread_t threads[count];
    for (long i = 0; i < count; i++)
        threads[i] = role_start(role, shared, i);
    for (long i = 0; i < count; i++)
        CHECK(thread_join(threads[i]) == NULL);
}

void dawdle(void)
{
    long roll = random_below(64);
    if (roll == 0)
        nap(random_below(MS / 5));
    else if (roll < 8)
        sched_yield();
    else if (roll < 16)
        for (volatile long spins = random_below(1000); spins; spins--)
            continue;
}
