/* Tries out what weft assumes of glibc's insides, which docs/architecture.md lists. */
#pragma once

#include <stdbool.h>

/* Those that weft can do without, by leaving more to glibc's own code. */
typedef struct Assumptions {
    bool hold_for_plain_mutexes; /* weft may lock and unlock one by itself. */
    bool hold_for_semaphores;    /* The same, for a private semaphore. */
    bool hold_for_clocks;        /* A thread's CPU clock gives its id away. */
} Assumptions;

extern Assumptions assumptions;

/* At activation, before libc's calls lead to the gate. Returns why weft must stay off, or NULL. */
const char *assumptions_verify(void);
