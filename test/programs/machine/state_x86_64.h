/* The machine state that state_x86_64.S loads before an interruption and stores after it. */
#pragma once

#include "registers.h"

#define STATE_FLAGS 120
#define STATE_BELOW_STACK 128
#define STATE_EXTENDED (STATE_BELOW_STACK + STATE_BELOW_STACK_SIZE)
/* x87, SSE, AVX and the three parts of AVX-512. The processor drops those that it lacks. */
#define XSAVE_COMPONENTS 0xe7

#ifndef __ASSEMBLER__
#include <stddef.h>
#include <stdint.h>

enum { RAX, RBX, RCX, RDX, RSI, RDI, RBP, R8, R9, R10, R11, R12, R13, R14, R15, REGISTER_COUNT };

typedef struct {
    uint64_t general[REGISTER_COUNT], flags;
    unsigned char below_stack[STATE_BELOW_STACK_SIZE];
    _Alignas(64) unsigned char extended[4096];
} State;

_Static_assert(offsetof(State, flags) == STATE_FLAGS, "layout");
_Static_assert(offsetof(State, below_stack) == STATE_BELOW_STACK, "layout");
_Static_assert(offsetof(State, extended) == STATE_EXTENDED, "layout");

void state_across_syscall(const State *before, State *after);
/* Spins for as long as spin_target is spin_again. */
void state_across_spin(const State *before, State *after);
extern const char spin_again[], spin_done[];
extern const char *_Atomic spin_target;
#endif
