/* Where Gs live. Not for handlers that interrupted weft. */
#pragma once

#include "runtime/lock.h"
#include "runtime/sched.h"

enum { G_TIERS = 15, G_FIRST_TIER_BITS = 8 };

/* Only gtable.c uses it. It is declared here so that debuggers can be told its layout. */
typedef struct GTable {
    char *_Atomic tiers[G_TIERS];
    size_t stride;
    _Atomic uint32_t count;
    OWN_LINE Lock lock;
    GList dead;
    OWN_LINE _Atomic uint64_t live, peak;
} GTable;

extern GTable g_table;

uint64_t g_peak_count(void);
