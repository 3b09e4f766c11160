/* G.park is one word, changed only by atomic read-modify-write:
 *
 *   AWAKE --wake--> NOTIFIED --park--> AWAKE      the park returns at once
 *   AWAKE --park--> PARKED   --wake--> AWAKE      the waker queues the G
 *   AWAKE --park--> ASLEEP   --wake--> AWAKE      on a home; the waker wakes the kernel thread
 *
 * Exactly one waker leaves PARKED, so a time-out, a signal and a wake-up may race freely. A G
 * becomes PARKED only after it has left its stack. A wake writes the word even when it changes
 * nothing, which orders the waker's condition before the G's next look at it. */
#include "runtime/sched/park.h"

#include "runtime/mechanism/alarm.h"
#include "runtime/mechanism/monopoly.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/policy.h"
#include "runtime/sched/ready.h"
#include "runtime/sched/switch.h"
#include "runtime/sched/sysmon.h"

enum { AWAKE, NOTIFIED, PARKED, ASLEEP };

static bool begin_park(G *g, uint32_t as)
{
    uint32_t awake = AWAKE;
    if (monopoly_swap(&g->park, AWAKE, as) ||
        LIKELY(atomic_compare_exchange_strong(&g->park, &awake, as)))
        return true;
    atomic_exchange(&g->park, AWAKE);
    return false;
}

static G *commit_park(M *m, G *g)
{
    (void)m;
    policy_end_burst(g);
    POKE(g->parks, PEEK(g->parks) + 1);
    g->parked_at = PEEK(sched.stamp);
    chaos_window();
    return begin_park(g, PARKED) ? NULL : g;
}

/* A worker whose G parks goes on to watch the poller, but a home does not. */
static COLD void see_to_watcher(G *g)
{
    if (idle_is_unwatched(group_of(g)))
        sysmon_rouse();
}

static COLD bool sleep_on_home(G *g, Nanos deadline)
{
    if (!begin_park(g, ASLEEP))
        return false;
    POKE(g->kernel_waits, PEEK(g->kernel_waits) + 1);
    see_to_watcher(g);
    monopoly_sleep(m_current());
    bool timed_out = word_wait(&g->park, ASLEEP, deadline);
    monopoly_wake(m_current());
    atomic_exchange(&g->park, AWAKE);
    return timed_out;
}

void sched_tighten_timers(Nanos slack)
{
    Nanos old = sched.timer_slack;
    while (slack < old && !atomic_compare_exchange_weak(&sched.timer_slack, &old, slack)) {
    }
}

static __attribute__((noinline)) bool park_until(G *g, Nanos deadline)
{
    timer_start(&sched.ps[g->last_p].timers, &g->timer, deadline);
    alarm_cover(group_of(g), deadline);
    if (UNLIKELY(m_current()->kind == M_HOME))
        see_to_watcher(g);
    sched_switch(commit_park, STOP_PARK);
    chaos_window();
    return timer_stop(&g->timer);
}

bool g_park(Nanos deadline)
{
    if (UNLIKELY(m_current()->kind == M_HOME)) {
        if (atomic_load(&g_current()->pins))
            return sleep_on_home(g_current(), deadline);
        see_to_watcher(g_current()); /* It has lingered, and will wake on the Ps. */
    }
    if (deadline != FOREVER)
        return park_until(g_current(), deadline);
    sched_switch(commit_park, STOP_PARK);
    return false;
}

/* These two return true if the caller must queue `g`. */
static bool unpark_without_monopoly(G *g)
{
    uint32_t state = PARKED;
    while (!atomic_compare_exchange_weak(&g->park, &state, state >= PARKED ? AWAKE : NOTIFIED)) {
    }
    chaos_window();
    if (UNLIKELY(state == ASLEEP))
        word_wake(&g->park);
    return state == PARKED;
}

static bool unpark(G *g)
{
    return monopoly_swap(&g->park, PARKED, AWAKE) || unpark_without_monopoly(g);
}

/* The M may count as asleep. Even a refused swap would then spoil the holder's sequence. */
void g_wake_from_handler(G *g)
{
    unpark_without_monopoly(g);
}

void g_wake(G *g)
{
    if (unpark(g))
        ready_next(g);
}

void g_wake_onto(G *g, GList *list)
{
    if (unpark(g)) {
        arch_context_prefetch_pages(&g->context);
        glist_push(list, g);
    }
}

void park_wake_due(Timers *timers, Nanos now, GList *woken)
{
    Timer *due[16];
    size_t count;
    do {
        count = timers_take_due(timers, now, due, COUNT_OF(due));
        chaos_window();
        for (size_t i = 0; i < count; i++)
            g_wake_onto((G *)((char *)due[i] - offsetof(G, timer)), woken);
    } while (count == COUNT_OF(due));
}

void park_answer_alarm(Group *group, GList *woken)
{
    alarm_clear(group);
    Nanos now = clock_now();
    FOR_EACH_P (p, group)
        if (atomic_load(&p->timers.earliest) <= now)
            park_wake_due(&p->timers, now, woken);
    alarm_cover_all(group);
}

bool g_is_parked(G *g)
{
    return PEEK(g->park) >= PARKED;
}
