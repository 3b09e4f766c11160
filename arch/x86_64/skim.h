/* The lengths of the commonest instructions, for a small part of what decoding them costs. */
#pragma once

#include <stdint.h>

/* Returns 0 unless the instruction is one of those. None of them jumps, makes a system call or uses
 * a wide vector. */
unsigned skim_length(const uint8_t *at, const uint8_t *end);
