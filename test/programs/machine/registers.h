/* Checks that a processor's registers outlive something. `seed` picks their contents. */
#pragma once

#define STATE_BELOW_STACK_SIZE 8192

#ifndef __ASSEMBLER__
#include <stdlib.h>

/* How many bytes below the stack pointer neither a call nor a handler may touch. */
extern const size_t red_zone;

void check_call(unsigned seed, long number, const long arguments[3], long result);

/* Spins, making no call, until end_spins. */
void check_spin(unsigned seed, size_t bytes_below_stack);
void end_spins(void);

static inline void scramble(void *memory, size_t size, unsigned *seed)
{
    for (size_t i = 0; i < size; i++)
        ((unsigned char *)memory)[i] = rand_r(seed);
}
#endif
