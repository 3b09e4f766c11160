/* Where Gs live. Not for handlers that interrupted weft. */
#pragma once

#include "runtime/model.h"

enum { G_TIERS = 15, G_FIRST_TIER_BITS = 8 };

/* Private to gtable.c, and declared here so that debuggers can be told its layout. */
typedef struct GTable {
    char *_Atomic tiers[G_TIERS];
    _Atomic uint32_t count;
    OWN_LINE Lock lock;
    GList dead;
    OWN_LINE _Atomic uint64_t live, peak;
} GTable;

extern GTable g_table;

/* Returns a G, or NULL. What follows the G in memory is as its last user left it. */
G *g_alloc(void);
void g_free(G *g);

/* The nth G, dead or alive, or NULL past the last. */
G *g_at(uint32_t index);
uint32_t g_count(void);

uint64_t g_peak_count(void);
