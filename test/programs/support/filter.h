#pragma once

#include <stdint.h>

/*
 * Installs a seccomp filter that gives `verdict` to the system call `number` when, in the given
 * argument, the bits of `mask` equal `value`. `flags` are those of seccomp(2).
 */
typedef struct {
    int number, argument;
    uint32_t mask, value, verdict;
} Rule;

void filter_install(Rule rule, unsigned flags);
