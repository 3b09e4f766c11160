/* A G, and lists of them. Gs are never unmapped, so a stale pointer to one is safe to follow. */
#pragma once

#include "runtime/parts/timer.h"
#include "runtime/sched.h"

/* Time for `weft ps` alone: Nanos shifted right by this. */
typedef uint32_t Stamp;
enum { STAMP_SHIFT = 24 };

struct G {
    OWN_LINE Context context;
    _Atomic uint32_t park; /* See park.c. */
    _Atomic uint32_t pins; /* While nonzero, it runs only on its home. */
    G *link;
    M *_Atomic m; /* Where it is running, if it is. */
    _Atomic uint32_t parks;
    Stamp parked_at;

    /* For the policy, in nanoseconds: how long it has run since it last waited, and lately. */
    uint32_t burst, usage;
    uint8_t last_p; /* Where it last ran. */
    /* This call has lately blocked, and the next few give up their P before they start. */
    uint8_t blocking_credit;
    uint16_t blocking_call;

    _Atomic bool metered; /* See cpu_time.c. */
    bool is_meter_running;
    uint16_t delay_weight; /* Nonzero while its wait to run is being timed; see delay.h. */
    _Atomic Nanos cpu_time;
    Timer timer;

    Lock meter_lock;
    bool is_away; /* From its home, whatever its pins say. */
    uint16_t home_holds;
    Nanos meter_start, cpu_time_shown;
    M *_Atomic home;
    Nanos ready_at, delay;
    uint8_t turns, waits_since_turn; /* See turns.c. */
    uint8_t needless_waits;          /* See direct.c. */
    _Atomic uint32_t kernel_waits;   /* Those that weft foresaw. */
};

static inline void glist_push(GList *list, G *g)
{
    g->link = NULL;
    *(list->first ? &list->last->link : &list->first) = g;
    list->last = g;
    POKE(list->count, PEEK(list->count) + 1);
}

static inline G *glist_pop(GList *list)
{
    G *g = list->first;
    if (g) {
        list->first = g->link;
        POKE(list->count, PEEK(list->count) - 1);
    }
    return g;
}

/* Leaves `from` empty. */
static inline void glist_append(GList *list, GList *from)
{
    if (!from->first)
        return;
    *(list->first ? &list->last->link : &list->first) = from->first;
    list->last = from->last;
    POKE(list->count, PEEK(list->count) + PEEK(from->count));
    *from = (GList){0};
}
