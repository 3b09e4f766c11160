/* Gs that answer each other through descriptors need no poller. One that finds nothing to read lets
 * the other run, and tries again. If its first try keeps failing, it gives way without one.
 *
 * To the program that is a thread which was held up just before its call. A turn that does not pay
 * costs a switch, so the next comes only after many ordinary waits. */
#include "runtime/mechanism/procs.h"
#include "runtime/sched/find.h"
#include "runtime/sched/policy.h"
#include "runtime/sched/ready.h"
#include "runtime/sched/switch.h"

/* As for a G that wakes another: `next` is left alone by thieves for as long as it keeps moving. */
static G *commit_turn(M *m, G *g)
{
    P *p = m->p;
    G *other = p ? find_brief(m) : NULL;
    policy_end_burst(g);
    if (!other)
        return p ? g : commit_requeue(m, g);
    if (runq_is_empty(&p->queue))
        runq_swap_next(&p->queue, g);
    else
        ready_quietly(p, g);
    return other;
}

static bool give_way(G *g)
{
    M *m = m_current();
    if (!m->p || !policy_may_give_way(m->p, g))
        return false;
    sched_switch(commit_turn, STOP_YIELD);
    return true;
}

/* Now and then the first try is made all the same, to see that it still fails. */
static __attribute__((noinline)) bool try_after_turn(G *g, Try *attempt, void *arg, bool has_tried)
{
    bool has_given_way = give_way(g);
    bool is_done = (has_given_way || !has_tried) && attempt(arg, has_given_way);
    if (has_given_way && is_done)
        g->turns = g->turns % WINDOW + 1;
    else
        g->turns = g->waits_since_turn = 0;
    return is_done;
}

ON_CALL_PATH bool call_try_in_turn(Try *attempt, void *arg)
{
    G *g = g_current();
    if (UNLIKELY(g->turns >= STREAK))
        return try_after_turn(g, attempt, arg, false);
    if (attempt(arg, false)) {
        g->turns = 0;
        return true;
    }
    if (g->waits_since_turn == TRIAL_WAITS)
        return try_after_turn(g, attempt, arg, true);
    g->waits_since_turn++;
    return false;
}
