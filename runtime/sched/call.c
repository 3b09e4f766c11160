/* A G in the kernel leaves its P unclaimed, as it does in the program, so sysmon can take it. One
 * that is sure or likely to wait gives the P up first. */
#include "runtime/sched/call.h"

#include <linux/prctl.h>

#include "runtime/mechanism/cpu_time.h"
#include "runtime/mechanism/kick.h"
#include "runtime/mechanism/m.h"
#include "runtime/mechanism/monopoly.h"
#include "runtime/mechanism/procs.h"
#include "runtime/mechanism/trace.h"
#include "runtime/sched/direct.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/policy.h"
#include "runtime/sched/predict.h"
#include "runtime/sched/switch.h"

static void give_up_p(M *m, G *g, CallKind kind)
{
    sched_end_run(m, g, STOP_HANDOFF);
    policy_end_burst(g);
    P *p = m->p;
    m->p = NULL;
    chaos_window();
    if (p) {
        COUNT(m, handoffs);
        idle_hand_off(p);
    } else {
        idle_fill_outside(m->group);
    }
    if (kind == CALL_DIRECT)
        direct_begin(m, g);
    if (UNLIKELY(m->timer_slack != PEEK(sched.timer_slack)))
        SYS(prctl, PR_SET_TIMERSLACK, m->timer_slack = PEEK(sched.timer_slack));
}

/* A crowd of Gs that go from one blocking call to the next would queue for their group's lock,
 * behind a holder that the kernel has set aside. So they stay outside the Ps, uncounted, and touch
 * nothing shared. */
static bool stays_uncounted(M *m, CallKind kind)
{
    return kind == CALL_BLOCKS && atomic_load(&m->outside) == OUTSIDE_STALLED &&
           !policy_is_strict();
}

/* Returns the kind of call that it is taken for. */
static __attribute__((noinline)) CallKind prepare_to_block(M *m, G *g, CallKind kind)
{
    if (m->is_call_predicted)
        kind = CALL_BLOCKS;
    POKE(g->kernel_waits, PEEK(g->kernel_waits) + 1);
    bool is_uncounted = stays_uncounted(m, kind);
    if (m->kind == M_WORKER && !is_uncounted)
        give_up_p(m, g, kind);
    if (m->is_call_predicted)
        predict_begin(m, is_uncounted);
    return kind;
}

ON_CALL_PATH void call_enter(CallKind kind, bool may_cut)
{
    M *m = m_current();
    G *g = g_current();
    m->is_call_predicted =
        kind == CALL_MAY_BLOCK && UNLIKELY(predict_is_likely_to_block(g)) && m->kind == M_WORKER;
    if (UNLIKELY(m->is_call_predicted || kind >= CALL_BLOCKS))
        kind = prepare_to_block(m, g, kind);
    m->called_at = kind == CALL_MAY_BLOCK ? stamp_renew(clock_read(CLOCK_MONOTONIC_COARSE))
                                          : PEEK(sched.stamp);
    POKE(m->may_cut_call, may_cut);
    POKE(m->call_kind, kind);
    POKE(m->calls, PEEK(m->calls) + 1);
    atomic_exchange(&m->in_call, true); /* The fence before `kicked` that kick.c relies on. */
    chaos_window();
    if (UNLIKELY(atomic_load(&m->kicked)))
        kick_drain(m);
}

ON_CALL_PATH long call_kernel(long number, const long args[6])
{
    M *m = m_current();
    /* One of a crowd will soon be back, so it leaves the monopoly's count alone too. */
    bool is_long = PEEK(m->call_kind) >= CALL_BLOCKS &&
                   !(m->is_call_predicted && PEEK(m->outside) == OUTSIDE_STALLED);
    if (UNLIKELY(is_long))
        monopoly_sleep(m);
    long result =
        arch_syscall_unless(number, args, &g_current()->context.attention, ATTENTION_SIGNAL);
    if (UNLIKELY(is_long))
        monopoly_wake(m);
    return result;
}

static __attribute__((noinline)) void go_on_without_p(M *m, G *g)
{
    if (m->p)
        p_note_loss(m);
    if (PEEK(m->call_kind) == CALL_DIRECT)
        direct_end(m);
    Outside outside = atomic_load(&m->outside);
    if ((outside == OUTSIDE_RUNNING || outside == OUTSIDE_LIGHT) && !policy_is_strict())
        return;
    Nanos now = clock_now();
    CallKind kind = PEEK(m->call_kind);
    bool is_as_expected = predict_learn(m, g, now);
    if (stays_uncounted(m, kind))
        return;
    /* A direct call does next to no work, which is not worth a reading of the M's clock. */
    if (kind == CALL_DIRECT) {
        direct_learn(m, g, now);
        run_restart(m, now);
    } else {
        run_charge(m, g, now);
    }
    g->burst = 0;
    POKE(m->run.number, PEEK(m->run.number) + 1);
    if (kind == CALL_BLOCKS && is_as_expected && policy_is_crowd_in_calls(m->group)) {
        sched_run_outside(m, g, OUTSIDE_STALLED);
    } else if (p_take_idle(m)) {
        g->last_p = (uint8_t)m->p->id;
        if (trace_is_on())
            trace_run_begin(m->p, g);
        p_unclaim(m);
    } else if (policy_is_strict()) {
        sched_switch(commit_requeue, STOP_HANDOFF);
    } else {
        sched_run_outside(m, g, OUTSIDE_RUNNING);
    }
}

ON_CALL_PATH void call_leave(void)
{
    M *m = m_current();
    atomic_exchange(&m->in_call, false); /* The fence that procs.c relies on. */
    chaos_window();
    if (UNLIKELY(!m->p || atomic_load(&m->p->claimant) != m) && m->kind == M_WORKER)
        go_on_without_p(m, g_current());
}

static bool preempt_long_run(M *m)
{
    G *g = m_running(m);
    if (!g || PEEK(m->in_call) || clock_now() - PEEK(m->run.start) < LONG_RUN)
        return false;
    kick_g(g, ATTENTION_PREEMPT);
    return true;
}

/* In turn, since the call that would free the others may be any of them. */
void call_recall_m(void)
{
    static PER_RUN M *last;
    M *start = m_after(last), *m = start;
    do {
        if (m->kind == M_WORKER && (kick_call(m) || preempt_long_run(m))) {
            last = m;
            return;
        }
    } while ((m = m_after(m)) != start);
}

/* Sysmon recalls one M at each look. Together the paused Gs come back at half that rate, so the
 * others mostly find an M free. */
void call_pause(void)
{
    static PER_RUN _Atomic uint32_t paused_count;
    Nanos now = clock_now();
    if (!policy_lacks_ms(now))
        return;
    g_park(now + nanos_min(2 * LONG_RUN * ++paused_count, LINGER));
    paused_count--;
}
