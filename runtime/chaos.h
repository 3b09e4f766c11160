/* The chaos build: a seed decides where to delay, preempt, migrate and steal. In any other build
 * all of this compiles to nothing. Callable on any M. */
#pragma once

#include "runtime/sys.h"

#ifdef WEFT_CHAOS
enum { IS_CHAOS_BUILD = true };
#else
enum { IS_CHAOS_BUILD = false };
#endif

void chaos_seed(uint64_t seed);
uint64_t chaos_seed_in_use(void);
bool chaos_roll(unsigned one_in);
void chaos_stall(void);

/* True about once in `one_in` calls, at a rate that the seed varies. */
static inline bool chaos_chance(unsigned one_in)
{
    return IS_CHAOS_BUILD && chaos_roll(one_in);
}

/* Marks a window in which another thread's step matters, and now and then holds it open. */
static inline void chaos_window(void)
{
    if (chaos_chance(64))
        chaos_stall();
}

/* An invariant that costs too much to check in every build. */
#define CHAOS_INVARIANT(condition) (IS_CHAOS_BUILD ? INVARIANT(condition) : (void)0)
