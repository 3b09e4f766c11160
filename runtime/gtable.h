/* Where Gs live, and their ids. Not for handlers that interrupted weft. */
#pragma once

#include "runtime/model.h"

/* Ids lie above every kernel id (2^22), and below 2^28 so that they fit a CPU clock's id. */
enum { G_ID_MIN = 1 << 24, G_ID_END = 1 << 28 };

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

/* Returns a G with a new id, or NULL. What follows the G in memory is as its last user left it. */
G *g_alloc(void);
void g_free(G *g);

/* The only G that can have this id, if any. It may be dead, or have another id by now. */
G *g_slot_of(uint32_t id);

/* The nth G, dead or alive, or NULL past the last. */
G *g_at(uint32_t index);

uint64_t g_peak_count(void);
