/* A compare-and-swap that is cheaper than an atomic one, if the processor has any. */
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/unlocked.h"
#else
#include <linux/rseq.h>

#include "arch/arch.h"

enum { ARCH_HAS_UNLOCKED_SWAP = false };

#define ARCH_UNLOCKED_SWAP(grant, area, word, expected, desired) \
    do {                                                         \
        (void)(word), (void)(expected), (void)(desired);         \
        goto refused;                                            \
    } while (0)
#endif
