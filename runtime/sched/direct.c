/* The kernel wakes a thread sooner than the netpoller wakes a G, but a waiter then takes an M. So a
 * G waits directly in two cases: it is its P's only waiter, or its group has only a few, and a
 * cheaper switch would save nothing, since it runs for long between waits, only sleeps, or is woken
 * by other processes. A long sleep is not worth one of the few places. Either way its M must have
 * nothing else to run. */
#include "runtime/sched/direct.h"

#include "runtime/mechanism/kick.h"
#include "runtime/mechanism/m.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/policy.h"

static bool has_few_waiters(Group *group)
{
    return PEEK(sched.stamp) >= PEEK(group->many_waiters_until) && !policy_is_strict();
}

static bool has_other_work(M *m, P *p)
{
    return PEEK(p->group->light.count) ||
           (m->p == p && (!runq_is_empty(&p->queue) || idle_has_shared_work(p->group)));
}

static bool prefers_direct(G *g, bool is_suited)
{
    M *m = m_current();
    P *p = &sched.ps[g->last_p];
    bool is_alone = PEEK(p->waiting.g) == g && PEEK(p->waiting.streak) >= STREAK;
    return (is_alone || (is_suited && has_few_waiters(p->group))) && m->kind == M_WORKER &&
           !has_other_work(m, p);
}

bool call_prefers_direct(void)
{
    return prefers_direct(g_current(), g_current()->usage >= BRIEF_RUN);
}

bool call_prefers_direct_in_pool(void)
{
    return has_few_waiters(group_of(g_current())) && prefers_direct(g_current(), true);
}

bool call_prefers_direct_sleep(Nanos span)
{
    return prefers_direct(g_current(), span <= STALL);
}

bool call_expects_input(void)
{
    return g_current()->needless_waits >= TRIAL_WAITS;
}

/* Both fields are only hints, so a G that has lost the P may write them too. */
void call_note_wait(void)
{
    G *g = g_current();
    Waiting *waiting = &sched.ps[g->last_p].waiting;
    POKE(waiting->streak, PEEK(waiting->g) == g ? nanos_min(PEEK(waiting->streak) + 1, STREAK) : 0);
    POKE(waiting->g, g);
    if (UNLIKELY(call_expects_input()))
        g->needless_waits = 0;
}

/* Among many waiters, one for each P waits directly, so that they do not gather an M each. */
static void replace_direct_waiter(M *m, G *g)
{
    _Atomic(M *) *waiter = &sched.ps[g->last_p].waiting.m;
    M *old = PEEK(*waiter) == m ? NULL : atomic_exchange(waiter, m);
    if (old && PEEK(old->call_kind) == CALL_DIRECT) {
        G *other = m_running(old);
        if (other && other->last_p == g->last_p)
            kick_direct_call(old);
    }
}

static COLD void cut_all(Group *group)
{
    POKE(group->many_waiters_until, (Stamp)((clock_now() + LINGER) >> STAMP_SHIFT));
    for (M *m = m_first(); m; m = m->all_next)
        if (m->kind == M_WORKER && m->group == group)
            kick_direct_call(m);
}

void direct_begin(M *m, G *g)
{
    Group *group = m->group;
    unsigned count = ++group->direct_count;
    if (!has_few_waiters(group))
        replace_direct_waiter(m, g);
    else if (count > PEEK(group->procs) + FEW_WAITERS)
        cut_all(group);
}

void direct_end(M *m)
{
    m->group->direct_count--;
}

/* The run was last charged as the call began, or earlier. No sleep in the kernel is so short. */
void direct_learn(M *m, G *g, Nanos now)
{
    g->needless_waits = now - PEEK(m->run.start) < WAKE_COST / 2 ? g->needless_waits + 1 : 0;
}
