#include "runtime/sched/watch.h"

#include "runtime/mechanism/alarm.h"
#include "runtime/mechanism/kick.h"
#include "runtime/mechanism/procs.h"
#include "runtime/sched/balance.h"
#include "runtime/sched/call.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/netpoll.h"
#include "runtime/sched/pace.h"
#include "runtime/sched/park.h"
#include "runtime/sched/ready.h"
#include "runtime/sched/runs.h"

static PER_RUN struct {
    Nanos at, tick, needed_at, surveyed_at;
    bool was_second_look;
    const G *first_heavy;
    Nanos first_heavy_since;
} seen;

static bool lacks_ms(const Look *look)
{
    return PEEK(sched.lacked_m_at) >= look->now - look->elapsed;
}

/* Covers for Ps that are too busy to poll, and for wake-ups that could not make an M. */
static void watch_shared(Group *group, const Look *look)
{
    GList woken = {0};
    if (lacks_ms(look)) {
        if (idle_is_unwatched(group))
            netpoll_check(group, NETPOLL_BATCH, &woken);
        /* Its idle Ms may be all that another group's Gs can get. */
        if (balance_crowded(group) && !kick_watchers(group) && PEEK(group->idle_m_count))
            idle_wake_spinner(group);
    }
    /* A watcher that is late is about to run, unless something else runs in its place. */
    bool is_busy = look->busy_ps || outside_count_running(group);
    if (alarm_time(group) <= look->now - (is_busy ? SHORT_RUN : LONG_RUN))
        park_answer_alarm(group, &woken);
    ready_all(&woken);
    if (idle_has_shared_work(group) && PEEK(group->procs))
        idle_wake_p(group);
    idle_fill_outside(group);
    /* What is queued already goes before new requests, for a while. */
    Nanos unpolled = look->now - look->polled_at;
    if (idle_is_unwatched(group) && policy_watcher_limit(group) &&
        unpolled >= (PEEK(group->shared.count)   ? SLICE
                     : policy_has_spare_p(group) ? 0
                                                 : SHORT_RUN))
        idle_start_m(group);
}

/* Returns how many Gs wait on its Ps. */
static unsigned watch_group(Group *group, Look *look)
{
    look->polled_at = PEEK(group->watched_at);
    look->queued = look->busy_ps = look->has_measured = 0;
    FOR_EACH_P (p, group)
        runs_watch_p(p, look);
    policy_set_outside_limit(group, look->busy_ps, look->queued + PEEK(group->shared.count));
    runs_watch_outside(group, look);
    if (look->has_measured)
        look->processors += nanos_max(1, nanos_min(PEEK(group->procs), PEEK(group->processors)));
    watch_shared(group, look);
    return look->queued;
}

/* A stream of shorter runs can keep all the room outside the Ps. */
static void watch_heavy(Nanos now)
{
    const G *first = __atomic_load_n(&sched.heavy.first, __ATOMIC_RELAXED); /* Only compared. */
    if (!first || first != seen.first_heavy)
        seen.first_heavy_since = now;
    seen.first_heavy = first;
    bool is_stuck = now - seen.first_heavy_since >= STREAK * SLICE;
    if (PEEK(sched.is_heavy_stuck) != is_stuck)
        POKE(sched.is_heavy_stuck, is_stuck);
}

/* A P's owner may act on an `is_brisk` that it read before sysmon cleared it. So a P that is
 * claimed counts too, and the order of these reads matters. */
static bool needs_ticks(Group *group)
{
    FOR_EACH_P (p, group)
        if (atomic_load(&p->is_brisk) || p_is_claimed(p) || !runq_is_empty(&p->queue) ||
            (p_is_surplus(p) && atomic_load(&p->m)))
            return true;
    return group_has_queued(group) || idle_is_unwatched(group);
}

Alertness watch_alertness_needed(void)
{
    bool must_doze = false;
    FOR_EACH_GROUP (group) {
        if (needs_ticks(group))
            return TICKING;
        must_doze |=
            atomic_load(&group->outside_counts[OUTSIDE_STALLED]) || policy_is_overfull(group);
    }
    return must_doze || atomic_load(&sched.heavy.count) ? DOZING : DORMANT;
}

/* One call often blocks after another, so look sooner after taking a P and then back off. */
static Nanos choose_tick(const Look *look)
{
    seen.tick = look->has_acted || chaos_chance(4) ? WAKE_COST
                                                   : nanos_min(2 * seen.tick + SHORT_RUN, LONG_RUN);
    seen.was_second_look = look->wants_second_look && !seen.was_second_look;
    return seen.was_second_look ? WAKE_COST : seen.tick;
}

Outlook watch_look(bool was_roused)
{
    Look look = {.now = clock_now()};
    look.elapsed = look.now - (seen.at ? seen.at : look.now - LONG_RUN);
    seen.at = look.now;
    stamp_renew(look.now);
    if (look.now - seen.surveyed_at >= LINGER) {
        if (seen.surveyed_at && !PEEK(sched.is_retired))
            sched.config.survey();
        seen.surveyed_at = look.now;
    }
    if (PEEK(sched.chosen_procs) && PEEK(sched.chosen_procs) != PEEK(sched.procs))
        sched_resize(PEEK(sched.procs), PEEK(sched.processors));
    if (chaos_chance(16) && chaos_seed_in_use() % 7 < 2)
        sched_resize(look.now / MICROSECOND % sched.config.procs + 1, sched.config.processors);
    if (lacks_ms(&look))
        call_recall_m();
    unsigned queued[MAX_POLLERS];
    FOR_EACH_GROUP (group)
        queued[group->id] = watch_group(group, &look);
    watch_heavy(look.now);
    balance_level(queued, look.now);
    runs_look_for_faults(&look);

    /* Rousing costs a worker a system call, so stay up for as long as the Ps keep busy. */
    Alertness alertness = watch_alertness_needed();
    if (was_roused || alertness == TICKING || look.events * LONG_RUN >= WINDOW * look.elapsed)
        seen.needed_at = look.now;
    if (look.now - seen.needed_at < LONG_RUN)
        alertness = TICKING;
    else
        FOR_EACH_GROUP (group)
            policy_set_outside_limit(group, 0, 0);
    /* Ending a monopoly at the next look takes microseconds, which a brisk P earns back. */
    return (Outlook){.alertness = alertness,
                     .next_look = look.now + choose_tick(&look),
                     .deserves_monopoly =
                         look.events * BRISK_EVENT >= look.elapsed || chaos_chance(2)};
}
