/* Gs sit in tiers that double in size, so none ever moves and an index leads to one. */
#include "runtime/mechanism/gtable.h"

#include <sys/mman.h>

#include "runtime/mechanism/procs.h"

enum { LOCAL_DEAD_MAX = 256, BATCH = 64, HUGE_TIER_MIN = 16384 };

PER_RUN GTable g_table;

/* Tier 0 holds indexes below 256, and tier t holds those from 128 << t to 256 << t. */
static unsigned tier_of(uint32_t index)
{
    return index >> G_FIRST_TIER_BITS ? 32 - __builtin_clz(index >> G_FIRST_TIER_BITS) : 0;
}

static uint32_t tier_size(unsigned tier)
{
    return 1U << (G_FIRST_TIER_BITS + (tier ? tier - 1 : 0));
}

static G *slot(unsigned tier, uint32_t number)
{
    char *base = atomic_load(&g_table.tiers[tier]);
    return base ? (G *)(base + (number & (tier_size(tier) - 1)) * g_table.stride +
                        sched.config.user_size)
                : NULL;
}

/* A tier fills from its start, so huge pages waste little, and spare each wake-up a page walk. */
static char *map_tier(unsigned tier)
{
    g_table.stride = sched.config.user_size + sizeof(G);
    size_t size = tier_size(tier) * g_table.stride;
    char *base = run_pages_map(size);
    if (base && tier_size(tier) >= HUGE_TIER_MIN)
        SYS(madvise, base, size, MADV_HUGEPAGE);
    return base;
}

static G *grow(void)
{
    uint32_t index = PEEK(g_table.count);
    unsigned tier = tier_of(index);
    if (tier == G_TIERS)
        return NULL;
    if (!g_table.tiers[tier])
        g_table.tiers[tier] = map_tier(tier);
    G *g = slot(tier, index);
    if (g)
        g_table.count = index + 1;
    return g;
}

/* Dead Gs are reused newest first, while they are still in the cache. */
static void push_dead(GList *list, G *g)
{
    g->link = list->first;
    list->first = g;
    POKE(list->count, PEEK(list->count) + 1);
}

static void move_dead(GList *to, GList *from)
{
    for (unsigned i = 0; i < BATCH && from->first; i++)
        push_dead(to, glist_pop(from));
}

static COLD G *take_shared(P *p)
{
    lock_take(&g_table.lock);
    G *g = glist_pop(&g_table.dead);
    if (!g)
        g = grow();
    else if (p)
        move_dead(&p->dead, &g_table.dead);
    lock_drop(&g_table.lock);
    return g;
}

static void count_live(void)
{
    uint64_t live = ++g_table.live, peak = PEEK(g_table.peak);
    while (live > peak && !atomic_compare_exchange_weak(&g_table.peak, &peak, live)) {
    }
}

G *g_alloc(void)
{
    M *m = m_current();
    P *p = p_enter(m);
    G *g = p && p->dead.first ? glist_pop(&p->dead) : take_shared(p);
    p_leave(m);
    if (!g)
        return NULL;
    POKE(g->context.attention, 0);
    POKE(g->pins, 0);
    g->is_away = false;
    g->burst = g->blocking_credit = g->turns = g->waits_since_turn = g->needless_waits = 0;
    g->cpu_time_shown = g->delay = 0;
    POKE(g->parks, 0);
    POKE(g->kernel_waits, 0);
    POKE(g->metered, false);
    POKE(g->cpu_time, 0);
    COUNT(m, gs_made);
    if (sched.config.count_peak)
        count_live();
    return g;
}

static void keep_dead(P *p, G *g)
{
    if (p && PEEK(p->dead.count) < LOCAL_DEAD_MAX) {
        push_dead(&p->dead, g);
        return;
    }
    lock_take(&g_table.lock);
    if (p)
        move_dead(&g_table.dead, &p->dead);
    push_dead(&g_table.dead, g);
    lock_drop(&g_table.lock);
}

void g_free(G *g)
{
    M *m = m_current();
    if (sched.config.count_peak)
        g_table.live--;
    keep_dead(p_enter(m), g);
    p_leave(m);
}

uint32_t g_count(void)
{
    return PEEK(g_table.count);
}

G *g_at(uint32_t index)
{
    return index < atomic_load(&g_table.count) ? slot(tier_of(index), index) : NULL;
}

uint64_t g_peak_count(void)
{
    return g_table.peak;
}
