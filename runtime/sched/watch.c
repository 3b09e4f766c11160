/* A G is preempted only when another is waiting. One that has merely woken waits for a turn, not a
 * slice, as it would on the kernel's scheduler. Runs are measured in processor time, so that a G
 * is not blamed for the time that the kernel gave to another process. */
#include "runtime/sched/watch.h"

#include "runtime/sched/call.h"
#include "runtime/sched/cpu_time.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/netpoll.h"
#include "runtime/sched/pace.h"
#include "runtime/sched/ready.h"

#define TICK_MIN (20 * MICROSECOND)
#define TICK MILLISECOND
/* A look can cost the G that it interrupts a tenth of a millisecond in lost caches and predictions.
 * So when no G has waited for sysmon in a while, it looks only as often as the kernel ticks. */
#define TICK_CALM (4 * MILLISECOND)
#define CALM_AFTER (16 * MILLISECOND)
#define TURN (700 * MICROSECOND)
#define SLICE (10 * MILLISECOND)
/* How long an expired G runs while others like it wait. They may be spinning for each other. */
#define ROTATION (2 * MILLISECOND)
/* How long the expired Gs wait while a P has others to run. */
#define EXPIRED_PATIENCE (4 * MILLISECOND)
/* Well above the time that a loaded kernel keeps a runnable thread waiting. */
#define STUCK (100 * MILLISECOND)

enum { SHORT_QUEUE = 4, QUIET_SWITCHES = 4 };
/* Ending a monopoly at the next look takes microseconds, which this many switches earn back. */
enum { BUSY_SWITCHES = 400 };

/* A P as sysmon last saw it. */
typedef struct Sighting {
    M *m;
    uint64_t call, switches;
    uint32_t slices;
    Nanos call_since, slice_since, run, progress_at;
    bool was_rotated; /* An expired G was asked to give way to another. */
} Sighting;

typedef struct Look {
    Nanos now, elapsed, next;
    uint64_t switches;
    bool has_idle_p, has_long_run, saw_fresh_call, retook, was_needed;
} Look;

static PER_RUN struct {
    Sighting ps[MAX_PS];
    Nanos at, tick, needed_at;
    bool was_extra_look;
} seen;

bool watch_is_expired(G *g)
{
    return PEEK(g->burst_us) * MICROSECOND >= SLICE;
}

static bool can_get_help(P *p, const Look *look)
{
    return look->has_idle_p && !pace_is_solo(p, look->now);
}

static bool has_ready_gs(P *p)
{
    return !runq_is_empty(&p->queue) || PEEK(sched.global.count);
}

/* Returns true if it took the P. */
static bool watch_call(P *p, Sighting *last, Look *look)
{
    uint64_t call = atomic_load(&p->call);
    if (!call)
        return false;
    bool is_wanted = has_ready_gs(p) || PEEK(sched.expired.count);
    if (call != last->call && !chaos_chance(2)) {
        last->call = call;
        last->call_since = look->now;
        look->saw_fresh_call |= is_wanted && call_kind(call) == CALL_MAY_BLOCK;
        return false;
    }
    Nanos patience = call_kind(call) == CALL_BRIEF ? SLICE : is_wanted ? TICK_MIN : TICK / 2;
    if ((look->now - last->call_since < patience && !chaos_chance(2)) || !call_retake(p, call))
        return false;
    look->retook |= is_wanted;
    return true;
}

static void make_requests(P *p, Sighting *last, const Look *look)
{
    uint32_t requests = 0, slices = PEEK(p->slices);
    Nanos unpolled = look->now - PEEK(p->polled_at);
    if (slices != last->slices) {
        last->slices = slices;
        last->slice_since = look->now;
    } else if (look->now - last->slice_since >= (can_get_help(p, look) ? SLICE : TURN)) {
        requests |= REQUEST_NEW_SLICE;
    }
    if (PEEK(p->timers.earliest) <= look->now)
        requests |= REQUEST_TIMERS;
    if (netpoll_is_armed() && unpolled >= SLICE)
        requests |= REQUEST_FULL_POLL;
    else if (netpoll_is_armed() && unpolled >= TURN &&
             runq_length(&p->queue) + PEEK(sched.global.count) < SHORT_QUEUE)
        requests |= REQUEST_POLL;
    if (PEEK(sched.expired.count) && look->now - PEEK(p->expired_served_at) >= EXPIRED_PATIENCE)
        requests |= REQUEST_EXPIRED;
    if (requests & ~PEEK(p->requests))
        p->requests |= requests;
}

static void invite_thief(P *p, bool is_stalled, Look *look)
{
    if (!runq_length(&p->queue) && !(is_stalled && PEEK(p->queue.next)))
        return;
    look->was_needed |= is_stalled;
    look->next = nanos_min(look->next, look->now + TICK / 2); /* The thief ends any monopoly. */
    if (is_stalled) {
        POKE(p->keeps_queue, false);
        POKE(p->keeps_next, false);
    }
    POKE(p->invited, true);
    idle_wake_p();
}

static bool should_preempt(P *p, G *g, const Sighting *last, const Look *look)
{
    if (chaos_chance(2))
        return true;
    if (can_get_help(p, look))
        return false;
    if (PEEK(p->timers.earliest) <= look->now && watch_is_expired(g))
        return true;
    if (has_ready_gs(p) || PEEK(p->timers.earliest) <= look->now)
        return last->run >= TURN;
    return PEEK(sched.expired.count) && last->run >= ROTATION;
}

static void watch_run(P *p, M *m, G *g, Sighting *last, Look *look)
{
    uint32_t attention = atomic_load(&g->context.attention); /* Before `in_program`. */
    if (attention & ATTENTION_SIGNAL && !PEEK(m->in_call))
        kick_g(g, ATTENTION_SIGNAL);
    bool is_stuck = look->now - last->progress_at >= STUCK;
    if (is_stuck && attention & ATTENTION_PREEMPT && atomic_load(&m->cpu.in_program) &&
        atomic_load(&p->counters.switches) == last->switches && atomic_load(&p->m) == m) {
        call_evict(p, m);
    } else if (is_stuck || should_preempt(p, g, last, look)) {
        last->progress_at = nanos_max(last->progress_at, look->now - STUCK / 2);
        look->was_needed |= PEEK(p->queue.next) || PEEK(p->timers.earliest) <= look->now;
        last->was_rotated = watch_is_expired(g) && !has_ready_gs(p);
        call_warn(m);
        kick_g(g, ATTENTION_PREEMPT);
    }
    if (watch_is_expired(g) && PEEK(p->timers.earliest) > look->now)
        look->next = nanos_min(look->next, PEEK(p->timers.earliest));
}

static void watch_p(P *p, Look *look)
{
    Sighting *last = &seen.ps[p->id];
    M *m = PEEK(p->m);
    uint64_t switches = PEEK(p->counters.switches);
    bool is_same_run = m && m == last->m && switches == last->switches;
    bool began_at_last_look = last->was_rotated && m == last->m && switches == last->switches + 1;
    last->was_rotated = false;
    look->switches += switches - last->switches;
    last->switches = switches;
    last->m = m;
    if (!m || !PEEK(m->tid))
        return;
    G *g = m_running(m);
    Nanos used = cpu_time_sample(m, g, look->elapsed);
    last->run = is_same_run ? last->run + used : began_at_last_look ? used : 0;
    if (used || !is_same_run)
        last->progress_at = look->now;
    if (g && is_same_run)
        POKE(g->burst_us, nanos_min(PEEK(g->burst_us) * MICROSECOND + used, SLICE) / MICROSECOND);
    if (watch_call(p, last, look))
        return;
    look->has_long_run |= is_same_run;
    make_requests(p, last, look);
    if (can_get_help(p, look))
        invite_thief(p, is_same_run, look);
    if (g)
        watch_run(p, m, g, last, look);
}

/* Covers for Ps that are too busy to poll, and for wake-ups that could not make an M. */
static void watch_shared(Look *look)
{
    if (look->has_idle_p) {
        if (PEEK(sched.global.count) || PEEK(sched.expired.count))
            idle_wake_p();
        else if (look->has_long_run || PEEK(sched.idle_p_count) == sched.config.procs ||
                 idle_earliest_timer() <= look->now)
            idle_watch(idle_earliest_timer());
    } else if (look->has_long_run && netpoll_is_armed() && !PEEK(sched.poller_until)) {
        GList woken = {0};
        netpoll_check(NETPOLL_BATCH, &woken);
        look->was_needed |= woken.first != NULL;
        ready_global(&woken);
    }
}

/* One call often blocks after another, so look sooner after a retake and then back off. */
static Nanos choose_tick(const Look *look)
{
    if (look->was_needed || look->retook || look->elapsed > 2 * TICK_CALM)
        seen.needed_at = look->now;
    Nanos longest = look->now - seen.needed_at < CALM_AFTER ? TICK : TICK_CALM;
    seen.tick = look->retook || chaos_chance(4)
                    ? TICK_MIN
                    : nanos_min(nanos_max(2 * seen.tick, TICK_MIN), longest);
    seen.was_extra_look = look->saw_fresh_call && !seen.was_extra_look;
    return seen.was_extra_look ? TICK_MIN : seen.tick;
}

Verdict watch_look(void)
{
    Look look = {.now = clock_now(), .next = FOREVER, .has_idle_p = PEEK(sched.idle_p_count)};
    /* An idle P helps nobody while no M can be had for it. The next look tries for one again. */
    if (PEEK(sched.lacks_m) && atomic_exchange(&sched.lacks_m, false)) {
        look.has_idle_p = false;
        call_recall_m();
    }
    look.elapsed = nanos_min(look.now - seen.at, STUCK);
    seen.at = look.now;
    FOR_EACH_P (p)
        watch_p(p, &look);
    watch_shared(&look);
    return (Verdict){.next_look = nanos_min(look.next, look.now + choose_tick(&look)),
                     .saw_no_work = look.switches < QUIET_SWITCHES,
                     .deserves_monopoly = look.switches >= BUSY_SWITCHES || chaos_chance(2)};
}
