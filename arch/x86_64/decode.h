/* What the patch planner needs to know of an instruction. */
#pragma once

#include "arch/x86_64/patch.h"

typedef enum InstructionKind {
    INSTRUCTION_OTHER,
    INSTRUCTION_MOVABLE,  /* Does the same at any address, and cannot fault. */
    INSTRUCTION_PROLOGUE, /* Does the same at any address, but may fault or move the stack. */
    INSTRUCTION_SYSCALL,
    INSTRUCTION_JUMP,
    INSTRUCTION_BRANCH,
    INSTRUCTION_INDIRECT_JUMP,
    INSTRUCTION_SUSPECT, /* A breakpoint, or a use of registers that a light Frame drops. */
} InstructionKind;

typedef struct Instruction {
    InstructionKind kind;
    uint8_t length;
    uint8_t displacement_at; /* Of a RIP-relative operand that ends the instruction, or 0. */
    uint8_t *target;         /* Of a jump or a branch. */
} Instruction;

bool decode_instruction(uint8_t *at, const uint8_t *end, Instruction *instruction);

/* Tells only jumps, system calls and suspects from the rest, and is much faster. */
bool decode_roughly(uint8_t *at, const uint8_t *end, Instruction *instruction);
