#include "runtime/sched/watch.h"

#include "runtime/mechanism/alarm.h"
#include "runtime/mechanism/cpu_time.h"
#include "runtime/mechanism/kick.h"
#include "runtime/mechanism/procs.h"
#include "runtime/sched/balance.h"
#include "runtime/sched/call.h"
#include "runtime/sched/faults.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/netpoll.h"
#include "runtime/sched/pace.h"
#include "runtime/sched/park.h"
#include "runtime/sched/ready.h"

typedef struct Look {
    Nanos now, elapsed;
    Nanos cpu_time;      /* What the Ms that were measured have used since the last look. */
    unsigned processors; /* Those of their groups. */
    Nanos stopped_at;    /* See faults.h. */
    unsigned events;
    bool wants_second_look, has_acted;

    /* Of the group in hand. */
    Nanos polled_at;
    unsigned queued, busy_ps;
    bool has_measured;
} Look;

static PER_RUN struct {
    uint32_t events[MAX_PS];
    Nanos invited_at[MAX_PS];
    Nanos at, tick, needed_at, surveyed_at;
    bool may_be_faulting, was_second_look;
} seen;

/* Notes which run and which call `m` is in. Returns whether the run is the one of the last look. */
static bool sight(M *m, const Look *look)
{
    Sighting *last = &m->seen;
    uint32_t run = PEEK(m->run.number), call = PEEK(m->calls);
    bool is_same_run = run == last->run;
    if (!is_same_run)
        *last =
            (Sighting){.run = run, .call = call, .run_since = look->now, .call_since = look->now};
    if (call != last->call)
        last->call_since = look->now;
    last->call = call;
    return is_same_run;
}

static RunReport measure(M *m, Look *look)
{
    Sighting *last = &m->seen;
    Nanos total = m_cpu_time(m), used = total - last->cpu_time;
    if (used)
        last->stopped_at = last->cpu_time ? look->now : last->run_since;
    else if (!PEEK(m->in_call))
        look->stopped_at = nanos_max(look->stopped_at, last->stopped_at);
    if (!last->cpu_time) {
        last->run_used = run_cpu_time(m, total);
    } else {
        last->run_used += used;
        look->cpu_time += nanos_min(used, look->elapsed);
    }
    if (used)
        last->progress_at = look->now;
    last->cpu_time = total;
    look->has_measured = true;
    return (RunReport){.age = look->now - nanos_min(last->run_since, PEEK(m->run.start)),
                       .cpu_time = last->run_used,
                       .stalled_for = look->now - last->progress_at,
                       .in_call_for = PEEK(m->in_call) ? look->now - last->call_since : -1,
                       .is_brief_call = PEEK(m->call_kind) == CALL_BRIEF,
                       .may_be_faulting = seen.may_be_faulting};
}

static void take_p(P *p, M *m, Outside outside, Look *look)
{
    if (!p_take_from(p, m, outside))
        return;
    if (outside == OUTSIDE_RUNNING)
        POKE(p->pace.mean_run, LONG_RUN);
    look->has_acted = true;
    idle_hand_off(p);
}

/* A thief ends any monopoly, and may leave again at once. So look again soon, but ask no other. */
static void invite_thief(P *p, bool is_same_run, Look *look)
{
    if (!is_same_run && (!runq_length(&p->queue) || look->now - seen.invited_at[p->id] < LONG_RUN))
        return;
    if (is_same_run)
        POKE(p->keeps_next, false);
    seen.invited_at[p->id] = look->now;
    look->has_acted |= PEEK(p->is_brisk);
    POKE(p->invited, true);
    idle_wake_p(p->group);
}

static Verdict judge_on_p(P *p, M *m, bool is_same_run, Look *look)
{
    Group *group = p->group;
    bool has_own = !runq_is_empty(&p->queue), has_spare_p = policy_has_spare_p(group);
    bool are_gs_queued = has_own || PEEK(group->shared.count) || PEEK(group->light.count);
    if (has_own && (has_spare_p || balance_roomy(group)))
        invite_thief(p, is_same_run, look);
    if (chaos_chance(4))
        return chaos_chance(2) ? PREEMPT : LEAVE_P;
    if (has_spare_p || !(are_gs_queued || idle_has_shared_work(group)) ||
        (!is_same_run && PEEK(p->is_brisk)))
        return LET_RUN;
    RunReport run = measure(m, look);
    look->wants_second_look |= !run.in_call_for && !run.is_brief_call;
    return policy_judge_on_p(group, &run, are_gs_queued);
}

static void watch_p(P *p, Look *look)
{
    uint32_t events = PEEK(p->pace.events);
    bool is_still = events == seen.events[p->id];
    look->events += events - seen.events[p->id];
    seen.events[p->id] = events;
    look->polled_at = nanos_max(look->polled_at, PEEK(p->polled_at));
    look->queued += runq_length(&p->queue);
    M *m = PEEK(p->m);
    G *g = m ? m_running(m) : NULL;
    bool is_same_run = g && sight(m, look);
    look->busy_ps += m != NULL;
    if (g && PEEK(g->context.attention) & ATTENTION_SIGNAL && !PEEK(m->in_call))
        kick_g(g, ATTENTION_SIGNAL);
    /* A run as long as a slice shows that the tangle is over. */
    if (pace_is_solo(p, look->now) && !(is_same_run && look->now - m->seen.run_since >= SLICE) &&
        m && !PEEK(m->in_call))
        return;
    if ((is_same_run || is_still) && look->elapsed >= SHORT_RUN && PEEK(p->is_brisk))
        POKE(p->is_brisk, false);
    if (!g)
        return;
    switch (p_is_surplus(p) ? LEAVE_P : judge_on_p(p, m, is_same_run, look)) {
    case LET_RUN:
        break;
    case LEAVE_P:
        take_p(p, m, OUTSIDE_RUNNING, look);
        break;
    case IS_STALLED:
        take_p(p, m, OUTSIDE_STALLED, look);
        break;
    case IS_IN_CALL:
        take_p(p, m, NOT_OUTSIDE, look);
        break;
    case PREEMPT:
        kick_g(g, ATTENTION_PREEMPT);
    }
}

static void watch_outside_m(M *m, Look *look)
{
    G *g = m_running(m);
    if (!g)
        return;
    sight(m, look);
    Outside old = PEEK(m->outside);
    if (old == OUTSIDE_STALLED && m->seen.call_since == look->now && PEEK(m->in_call) &&
        PEEK(m->call_kind) == CALL_BLOCKS && !policy_is_strict())
        return;
    RunReport run = measure(m, look);
    Verdict verdict = policy_judge_outside(m->group, &run);
    /* It is taken for a long run once it has used enough time to show that it is not just waking or
     * faulting afresh. */
    Outside outside = verdict == IS_IN_CALL      ? NOT_OUTSIDE
                      : verdict == IS_STALLED    ? OUTSIDE_STALLED
                      : run.cpu_time < SHORT_RUN ? old
                                                 : OUTSIDE_RUNNING;
    if (verdict == IS_STALLED)
        m->seen.run_used = 0;
    if (outside != old)
        outside_reclassify(m, m->seen.run, outside);
    if (verdict == PREEMPT && !run.stalled_for)
        kick_g(g, ATTENTION_PREEMPT);
}

/* Those outside matter only when they keep others from running. */
static void watch_outside(Group *group, Look *look)
{
    static M *outside[MAX_MS]; /* Not PER_RUN, which every forked child must clear. */
    size_t count = 0;
    if (!PEEK(group->outside_counts[OUTSIDE_STALLED]) &&
        (!outside_count_running(group) ||
         (policy_has_room_for_heavy(group) && policy_has_room_for_light(group))))
        return;
    lock_take(&group->lock);
    for (M *m = group->outside_ms; m; m = m->next)
        outside[count++] = m;
    lock_drop(&group->lock);
    while (count)
        watch_outside_m(outside[--count], look);
}

static void look_for_faults(const Look *look)
{
    if (look->processors)
        seen.may_be_faulting = look->cpu_time < look->elapsed * (2 * look->processors - 1) / 2 &&
                               faults_are_likely(look->now, look->stopped_at);
}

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
        watch_p(p, look);
    policy_set_outside_limit(group, look->busy_ps, look->queued + PEEK(group->shared.count));
    watch_outside(group, look);
    if (look->has_measured)
        look->processors += nanos_max(1, nanos_min(PEEK(group->procs), PEEK(group->processors)));
    watch_shared(group, look);
    return look->queued;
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
    balance_level(queued, look.now);
    look_for_faults(&look);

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
