/* Slack only allows a timer to be late. So all timers keep to the least that any Thread has asked
 * for, and a Thread's own value matters only where it is read or inherited. */
#include "shim/core/thread/slack.h"

#include <linux/prctl.h>

#include "shim/core/thread/binding.h"

static PER_RUN _Atomic bool was_ever_set;

static uint32_t narrow(uint64_t slack)
{
    return slack < SLACK_UNKNOWN ? slack : SLACK_UNKNOWN;
}

/* The kernel gives real-time threads none, and does not let them have any. It tells the initial
 * value only by going back to it. */
void slack_adopt_first(Thread *thread, Nanos slack)
{
    slack_of(thread)->current = slack_of(thread)->initial = SLACK_UNKNOWN;
    if (slack <= 0)
        return;
    SYS(prctl, PR_SET_TIMERSLACK, 0);
    *slack_of(thread) =
        (Slack){.current = narrow(slack), .initial = narrow(SYS(prctl, PR_GET_TIMERSLACK))};
    SYS(prctl, PR_SET_TIMERSLACK, slack);
}

void slack_set(Thread *thread, uint64_t slack)
{
    was_ever_set = true;
    slack_of(thread)->current = narrow(slack);
    sched_tighten_timers(narrow(slack));
}

static void apply(void *thread)
{
    SYS(prctl, PR_SET_TIMERSLACK, slack_of(thread)->current);
}

static void apply_at_home(void *thread)
{
    cross_call(home_of(thread_g(thread)), apply, thread);
}

void slack_bring_home(Thread *thread)
{
    if (was_ever_set && thread != thread_first && slack_of(thread)->current != SLACK_UNKNOWN)
        run_unfiltered(apply_at_home, thread);
}

void slack_follow_policy(Thread *thread, bool is_real_time)
{
    Slack *slack = slack_of(thread);
    if (is_real_time && slack->current != SLACK_UNKNOWN) {
        slack->current = 0;
    } else if (!slack->current) {
        slack->current = slack->initial;
        slack_bring_home(thread);
    }
}

long slack_lend(Thread *thread)
{
    uint32_t own = slack_of(thread)->current;
    if (LIKELY(!was_ever_set) || own == SLACK_UNKNOWN || thread_bound(thread) & BOUND_FILTER)
        return 0;
    long lent = SYS(prctl, PR_GET_TIMERSLACK);
    SYS(prctl, PR_SET_TIMERSLACK, own);
    return lent;
}

void slack_take_back(long lent)
{
    if (lent > 0)
        SYS(prctl, PR_SET_TIMERSLACK, lent);
}
