/* While an M is in a call, P.call holds a value unique to that call. The M on its return and sysmon
 * both try to swap it for 0, and whoever succeeds owns the P. */
#include "runtime/sched/call.h"

#include "runtime/sched/idle.h"
#include "runtime/sched/kick.h"
#include "runtime/sched/m.h"
#include "runtime/sched/monopoly.h"
#include "runtime/sched/ready.h"
#include "runtime/sched/switch.h"
#include "runtime/sched/trace.h"

enum { SETTLED, WARNED, EVICTED };

static void hand_off(P *p)
{
    chaos_window();
    if (trace_is_on())
        trace_run_end(p, STOP_HANDOFF);
    idle_hand_off(p);
}

void call_enter(CallKind kind, bool may_cut)
{
    M *m = m_current();
    P *p = m->p;
    m->called_at = PEEK(sched.stamp);
    if (UNLIKELY(p && kind == CALL_BLOCKS)) {
        m->p = NULL;
        hand_off(p);
        p = NULL;
    }
    POKE(m->may_cut_call, may_cut);
    POKE(m->in_call, true);
    /* Either branch is the fence between `in_call` and `kicked` that kick.c relies on. */
    if (LIKELY(p)) {
        m->call = ++p->calls << 1 | kind;
        atomic_exchange(&p->call, m->call);
    } else {
        atomic_thread_fence(memory_order_seq_cst);
    }
    chaos_window();
    if (UNLIKELY(atomic_load(&m->kicked)))
        kick_drain(m);
}

long call_kernel(CallKind kind, long number, const long args[6])
{
    if (UNLIKELY(kind == CALL_BLOCKS))
        monopoly_sleep(m_current());
    long result =
        arch_syscall_unless(number, args, &g_current()->context.attention, ATTENTION_SIGNAL);
    if (UNLIKELY(kind == CALL_BLOCKS))
        monopoly_wake(m_current());
    return result;
}

static G *commit_unseated(M *m, G *g)
{
    (void)m;
    ready_one_global(g);
    return NULL;
}

static COLD void find_p(M *m)
{
    m->p = NULL;
    if (!idle_take_p(m))
        sched_switch(commit_unseated, STOP_HANDOFF);
    else if (trace_is_on())
        trace_run_begin(m->p, g_current());
}

void call_leave(void)
{
    M *m = m_current();
    uint64_t call = m->call;
    POKE(m->in_call, false);
    chaos_window();
    if (LIKELY(m->p && atomic_compare_exchange_strong(&m->p->call, &call, 0)))
        return;
    if (m->kind == M_WORKER)
        find_p(m);
}

bool call_retake(P *p, uint64_t call)
{
    if (!atomic_compare_exchange_strong(&p->call, &call, 0))
        return false;
    hand_off(p);
    return true;
}

/* In turn, since the call that would free the others may be any of them. */
void call_recall_m(void)
{
    static PER_RUN M *last;
    M *all = m_first(), *start = last && last->all_next ? last->all_next : all, *m = start;
    do {
        if (m->kind == M_WORKER && kick_call(m)) {
            last = m;
            return;
        }
    } while ((m = m->all_next ? m->all_next : all) != start);
}

void call_warn(M *m)
{
    uint32_t settled = SETTLED;
    atomic_compare_exchange_strong(&m->eviction, &settled, WARNED);
}

/* An M in the program whose G has long needed attention can enter weft only by a signal, so it
 * checks in before it touches its P. */
void call_evict(P *p, M *m)
{
    uint32_t warned = WARNED;
    if (atomic_compare_exchange_strong(&m->eviction, &warned, EVICTED))
        hand_off(p);
}

void call_check_in(void)
{
    M *m = m_current();
    if (UNLIKELY(atomic_load(&m->eviction)) && atomic_exchange(&m->eviction, SETTLED) == EVICTED)
        find_p(m);
}
