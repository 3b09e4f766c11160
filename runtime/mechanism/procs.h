/* Who has which P, and which Ms are idle or outside the Ps. Not for handlers that interrupted weft.
 *
 * An M owns its P outright only while it works on the P's queues. While its G runs, in the program
 * or in the kernel, P.claimant names the M, and whoever swaps that for NULL owns the P: the M when
 * it next needs it, or anyone else who takes it. So a P is taken without a signal, and without
 * waiting for an M that the kernel has set aside. */
#pragma once

#include "runtime/mechanism/model.h"
#include "runtime/view.h"

/* For the M whose P was taken. */
void p_note_loss(M *m);

/* On a G: returns the M's P, now its own until p_unclaim; or NULL if it has none. */
static inline P *p_claim(M *m)
{
    P *p = m->p;
    void *claimant = m;
    if (UNLIKELY(!p) || monopoly_swap_pointer(&p->claimant, m, NULL) ||
        LIKELY(atomic_compare_exchange_strong(&p->claimant, &claimant, NULL)))
        return p;
    p_note_loss(m);
    return NULL;
}

static inline void p_unclaim(M *m)
{
    if (m->p) /* Pairs with p_claim and p_take_from. */
        atomic_store_explicit(&m->p->claimant, m, memory_order_release);
}

/* The same pair, for code that runs both on a G and between Gs. */
static inline P *p_enter(M *m)
{
    return m_running(m) ? p_claim(m) : m->p;
}

static inline void p_leave(M *m)
{
    if (m_running(m))
        p_unclaim(m);
}

/* Takes `p` from `m`, whose G goes on outside the Ps. Returns false if `m` is using it. */
bool p_take_from(P *p, M *m, Outside outside);

/* Gives `m` an idle P of its group if there is one, and ends its stay outside. */
bool p_take_idle(M *m);
void p_give(P *p, M *m);

/* For a worker with no P, whose G starts or stops running outside the Ps. */
void outside_enter(M *m, G *g, Outside outside);
void outside_leave(M *m, Stop why);

static inline uint32_t outside_count_running(Group *group)
{
    return PEEK(group->outside_counts[OUTSIDE_RUNNING]) +
           PEEK(group->outside_counts[OUTSIDE_LIGHT]);
}

/* For sysmon: changes its view of an M that is outside, unless that has since begun another run. */
void outside_reclassify(M *m, uint32_t run, Outside outside);

/* Maps the Ps and `group_count` groups. Returns false without memory. */
bool procs_init(unsigned group_count, unsigned group_size);

/* Shares these out among the groups. Ps past the number retire as they become idle. */
void procs_resize(unsigned procs, unsigned processors);

static inline bool p_is_surplus(P *p)
{
    return p->rank >= PEEK(p->group->procs);
}

/* The rest need the group's lock. */
P *idle_p_pop(Group *group);
void idle_p_push(P *p);
M *idle_m_pop(Group *group);
void idle_m_push(M *m);
void idle_m_remove(M *m);
void outside_set(M *m, G *g, Outside outside, Stop why);

static inline bool p_is_claimed(P *p)
{
    return atomic_load(&p->m) && !atomic_load(&p->claimant);
}
