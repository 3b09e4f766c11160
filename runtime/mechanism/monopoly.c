/* Sysmon grants the monopoly and any M that wakes ends it:
 *
 *   NONE     --sysmon offers-->                     OFFERED
 *   OFFERED  --an M wakes, or several are awake-->  NONE
 *   OFFERED  --one M is awake-->                    its area
 *   its area --another M wakes-->                   ENDING
 *   ENDING   --a barrier-->                         NONE
 *
 * Sysmon offers and then reads the census; an M joins the census and then reads the state. So one
 * sees the other. The barrier has the kernel abort a swap that the holder has begun, and orders all
 * that it has written, without waiting for it to run. Whoever finds ENDING makes a barrier too. */
#include "runtime/mechanism/monopoly.h"

#include <linux/membarrier.h>
#include <linux/prctl.h>

#include "runtime/mechanism/model.h"

enum { COUNT_BITS = 14 };
_Static_assert(MAX_MS < 1 << COUNT_BITS, "the count stays below the addresses");

static PER_RUN _Atomic bool is_allowed;

/* A group's census is how many of its Ms are awake and, above that, the sum of their addresses. */
static uint64_t entry_of(const M *m)
{
    return (uint64_t)m / ARCH_CACHE_LINE << COUNT_BITS | 1;
}

static M *lone_m(void)
{
    uint64_t census = 0;
    FOR_EACH_GROUP (group)
        census += atomic_load(&group->census);
    return census % (1 << COUNT_BITS) == 1 ? (M *)((census >> COUNT_BITS) * ARCH_CACHE_LINE) : NULL;
}

/* A seccomp filter might answer membarrier by killing the process. */
void monopoly_init(void)
{
    is_allowed = ARCH_HAS_UNLOCKED_SWAP && SYS(prctl, PR_GET_SECCOMP) == 0 &&
                 !SYS(membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_RSEQ);
}

void monopoly_enroll(M *m)
{
    m->is_enrolled = is_allowed && !SYS(rseq, &m->rseq, sizeof m->rseq, 0, ARCH_RSEQ_SIGNATURE);
}

static COLD void end(void)
{
    uintptr_t state = atomic_load(&monopoly.state);
    while (state && !atomic_compare_exchange_weak(&monopoly.state, &state,
                                                  state == MONOPOLY_OFFERED ? MONOPOLY_NONE
                                                                            : MONOPOLY_ENDING)) {
    }
    if (state <= MONOPOLY_OFFERED)
        return;
    chaos_window();
    /* It fails only if the kernel is short of memory. */
    for (unsigned steps = 0; SYS(membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_RSEQ);)
        backoff(&steps);
    atomic_store(&monopoly.state, MONOPOLY_NONE);
}

void monopoly_sleep(M *m)
{
    m->group->census -= entry_of(m);
}

void monopoly_wake(M *m)
{
    m->group->census += entry_of(m);
    uintptr_t state = atomic_load(&monopoly.state);
    if (state && state != (uintptr_t)&m->rseq)
        end();
}

void monopoly_offer(void)
{
    uintptr_t state = MONOPOLY_NONE;
    if (!lone_m() || !atomic_compare_exchange_strong(&monopoly.state, &state, MONOPOLY_OFFERED))
        return;
    M *m = lone_m();
    bool is_fit = m && m->is_enrolled && atomic_load(&is_allowed);
    chaos_window();
    state = MONOPOLY_OFFERED;
    atomic_compare_exchange_strong(&monopoly.state, &state,
                                   is_fit ? (uintptr_t)&m->rseq : MONOPOLY_NONE);
}

void monopoly_forbid(void)
{
    atomic_store(&is_allowed, false);
    end();
}

void monopoly_withdraw(void)
{
    M *m = m_current();
    if (PEEK(m->is_enrolled))
        SYS(rseq, &m->rseq, sizeof m->rseq, RSEQ_FLAG_UNREGISTER, ARCH_RSEQ_SIGNATURE);
    POKE(m->is_enrolled, false);
}
