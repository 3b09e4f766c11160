#include "runtime/mechanism/model.h"

enum { CALM_LEVELS = 5, NAP_ONE_IN = 128, SPINS_MAX = 64 };

/* SplitMix64, with one stream for each M. */
static uint64_t draw(void)
{
    M *m = m_current();
    uint64_t x =
        chaos_seed_in_use() + ((uint64_t)m->number << 40) + ++m->chaos_draws * 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

/* Some seeds are calm, since constant delays hide the races that need speed. */
bool chaos_roll(unsigned one_in)
{
    return draw() % ((uint64_t)one_in << chaos_seed_in_use() % CALM_LEVELS) == 0;
}

void chaos_stall(void)
{
    if (draw() % NAP_ONE_IN == 0)
        thread_nap();
    for (unsigned spins = draw() % SPINS_MAX; spins; spins--)
        arch_relax();
}
