/* The machine state that state_aarch64.S loads before an interruption and stores after it. */
#pragma once

#include "registers.h"

#define STATE_FLAGS 248
#define STATE_CONTROLS 256
#define STATE_IS_SCALABLE 272
#define STATE_BELOW_STACK 288
#define STATE_VECTORS (STATE_BELOW_STACK + STATE_BELOW_STACK_SIZE)

#ifndef __ASSEMBLER__
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t general[31], flags, fpcr, fpsr;
    uint64_t is_scalable, padding; /* The vectors are SVE's, and its predicates follow them. */
    unsigned char below_stack[STATE_BELOW_STACK_SIZE];
    _Alignas(16) unsigned char vectors[34 * 256];
} State;

_Static_assert(offsetof(State, flags) == STATE_FLAGS, "layout");
_Static_assert(offsetof(State, is_scalable) == STATE_IS_SCALABLE, "layout");
_Static_assert(offsetof(State, vectors) == STATE_VECTORS, "layout");

void state_across_syscall(const State *before, State *after);
void state_across_spin(const State *before, State *after);
extern atomic_int spins_may_end;
#endif
