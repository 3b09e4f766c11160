/* Turns fuzzer input into two x86-64 functions that are safe to run: a hot one, entered at its
 * start, and a cold part. They jump about within and between each other as compiled code may. */
#pragma once

#include "fuzz.h"

#include "arch/x86_64/patch.h"

enum { ASSEMBLY_MAX = 4096, DATA_SIZE = 256 };

/* The code touches only %rax, %rcx, %rdx, %rsi, %rdi, %r8 to %r11, the red zone and `data`. It ends
 * in `hlt`, and every loop either makes a system call or counts %r10 down. */
void assemble(Input input, uint8_t *code, const uint8_t *data, Code functions[2]);
