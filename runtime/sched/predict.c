#include "runtime/sched/predict.h"

#include <sys/resource.h>

#include "runtime/sched/policy.h"

static bool has_blocked_in(const G *g, uint16_t call)
{
    return g->blocking_credit && g->blocking_call == call;
}

/* The threads of a pool do alike, so what sysmon found out about one is tried on the others. */
bool predict_is_likely_to_block(G *g)
{
    uint16_t call = PEEK(g->context.last_call);
    return has_blocked_in(g, call) || PEEK(group_of(g)->suspect_call) == call + 1U;
}

static long count_sleeps(void)
{
    struct rusage usage = {0};
    SYS(getrusage, RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

void predict_begin(M *m, bool is_in_crowd)
{
    m->predicted_at = is_in_crowd ? clock_now() : 0;
    m->sleeps = is_in_crowd ? 0 : count_sleeps();
}

/* A call also lasts when the kernel sets its M aside, as for the very M that took the P. So time is
 * proof enough only in a crowd, where a mistake costs nothing. */
static bool has_slept(M *m, Nanos now)
{
    return m->predicted_at ? now - m->predicted_at >= 2 * WAKE_COST : count_sleeps() != m->sleeps;
}

/* A call that lost its P gets one trial. */
bool predict_learn(M *m, G *g, Nanos now)
{
    uint16_t call = PEEK(g->context.last_call);
    if (!m->is_call_predicted) {
        if (PEEK(m->call_kind) == CALL_MAY_BLOCK) {
            g->blocking_call = call;
            g->blocking_credit = 1;
        }
        return true;
    }
    if (!has_slept(m, now)) {
        if (has_blocked_in(g, call))
            g->blocking_credit--;
        if (PEEK(group_of(g)->suspect_call) == call + 1U)
            POKE(group_of(g)->suspect_call, 0);
        return false;
    }
    if (g->blocking_credit == 1)
        POKE(group_of(g)->suspect_call, call + 1U);
    g->blocking_call = call;
    g->blocking_credit = STREAK;
    return true;
}
