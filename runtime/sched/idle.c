/* A producer queues a G and then reads the counts of idle Ps and spinning Ms; it wakes an M only
 * if a P is idle and none spins. An M that gives up updates both counts and then reads every queue.
 * Each side writes before it reads, with a full fence between, so one of them sees the other.
 * A spinner that finds work wakes another, since producers saw it and woke nobody.
 *
 * One idle M blocks in the netpoller until the earliest timer; the rest sleep on their Notes. */
#include "runtime/sched/idle.h"

#include "runtime/netpoll.h"
#include "runtime/sched/m.h"
#include "runtime/sched/monopoly.h"
#include "runtime/sched/netpoll.h"
#include "runtime/sched/pace.h"
#include "runtime/sched/ready.h"
#include "runtime/sched/steal.h"
#include "runtime/sched/sysmon.h"

/* A P whose Gs run longer than this cannot watch the network between them. */
#define LONG_RUN (20 * MICROSECOND)

/* The next three need sched.lock. */
static P *pop_p(void)
{
    P *p = sched.idle_ps;
    if (p) {
        sched.idle_ps = p->idle_link;
        sched.idle_p_count--;
    }
    return p;
}

static void push_p(P *p)
{
    POKE(p->m, NULL);
    p->idle_link = sched.idle_ps;
    sched.idle_ps = p;
    sched.idle_p_count++;
}

static M *pop_m(void)
{
    M *m = sched.idle_ms;
    if (m)
        sched.idle_ms = m->idle_link;
    return m;
}

static bool has_shared_work(void)
{
    return atomic_load(&sched.global.count) || atomic_load(&sched.expired.count);
}

static void adopt(M *m, P *p)
{
    CHAOS_INVARIANT(!m->p && !PEEK(p->call));
    m->p = p;
    POKE(p->m, m);
    pace_resume(p, clock_now());
}

bool idle_take_p(M *m)
{
    if (!atomic_load(&sched.idle_p_count))
        return false;
    lock_take(&sched.lock);
    P *p = pop_p();
    lock_drop(&sched.lock);
    if (p) {
        adopt(m, p);
        sysmon_rouse();
    }
    return p;
}

/* With no M to be had, the P's Gs go where any M will find them. Sysmon tries again. */
static COLD void shelve(P *p, bool spinning)
{
    lock_take(&sched.lock);
    for (G *g; (g = runq_take_next(&p->queue)) || (g = runq_pop(&p->queue));)
        glist_push(&sched.global, g);
    push_p(p);
    lock_drop(&sched.lock);
    if (spinning)
        sched.spinning_count--;
    if (m_current()->kind == M_HOME)
        return;
    if (atomic_load(&sched.poller_until))
        netpoll_break();
    else
        sched.lacks_m = true;
}

void idle_give_back(M *m)
{
    pace_pause(m->p, clock_now());
    shelve(m->p, m->spinning);
}

static void start_m(P *p, M *m, bool spinning)
{
    if (m) {
        m->spinning = spinning;
        adopt(m, p);
        note_wake(&m->note);
        return;
    }
    /* A home may carry state that no worker should inherit. */
    if (m_current()->kind == M_HOME || !(m = m_new(M_WORKER))) {
        shelve(p, spinning);
        return;
    }
    m->spinning = spinning;
    adopt(m, p);
    if (!m_start_worker(m)) {
        pace_pause(p, clock_now());
        shelve(p, spinning);
    }
}

static __attribute__((noinline)) void wake_spinner(void)
{
    uint32_t none = 0;
    if (!atomic_compare_exchange_strong(&sched.spinning_count, &none, 1))
        return;
    chaos_window();
    lock_take(&sched.lock);
    P *p = pop_p();
    M *m = p ? pop_m() : NULL;
    if (!p)
        sched.spinning_count--; /* Under the lock, so before any P next goes idle. */
    lock_drop(&sched.lock);
    if (p) {
        start_m(p, m, true);
        sysmon_rouse();
    }
}

void idle_wake_p(void)
{
    atomic_thread_fence(memory_order_seq_cst);
    if (PEEK(sched.idle_p_count) && !PEEK(sched.spinning_count))
        wake_spinner();
}

void idle_watch(Nanos when)
{
    atomic_thread_fence(memory_order_seq_cst); /* Pairs with the claim in become_poller. */
    Nanos until = PEEK(sched.poller_until);
    if (until > when)
        netpoll_break();
    else if (!until && (when != FOREVER || netpoll_is_armed()))
        idle_wake_p();
}

Nanos idle_earliest_timer(void)
{
    Nanos earliest = FOREVER;
    FOR_EACH_P (p)
        earliest = nanos_min(earliest, atomic_load(&p->timers.earliest));
    return earliest;
}

void idle_hand_off(P *p)
{
    pace_pause(p, clock_now());
    COUNT_ON(p, handoffs);
    lock_take(&sched.lock);
    bool has_work = !runq_is_empty(&p->queue) || has_shared_work();
    M *m = has_work ? pop_m() : NULL;
    POKE(p->m, NULL);
    if (!has_work)
        push_p(p);
    lock_drop(&sched.lock);
    if (has_work)
        start_m(p, m, false);
    else if (steal_is_possible())
        idle_wake_p();
    else
        idle_watch(idle_earliest_timer());
}

bool idle_start_spinning(M *m)
{
    if (m->spinning)
        return true;
    if (2 * PEEK(sched.spinning_count) >= sched.config.procs - PEEK(sched.idle_p_count))
        return false;
    m->spinning = true;
    sched.spinning_count++;
    return true;
}

void idle_stop_spinning(M *m)
{
    m->spinning = false;
    if (--sched.spinning_count == 0 && (has_shared_work() || steal_is_possible()))
        idle_wake_p();
}

/* Returns false, and keeps the P, if work has just come. */
static bool release_p(M *m)
{
    Nanos now = clock_now();
    lock_take(&sched.lock);
    bool is_idle = !has_shared_work();
    if (is_idle) {
        pace_pause(m->p, now);
        push_p(m->p);
        m->p = NULL;
    }
    lock_drop(&sched.lock);
    return is_idle;
}

static bool recheck(M *m)
{
    chaos_window();
    if (m->spinning) {
        m->spinning = false;
        sched.spinning_count--;
    }
    chaos_window();
    if (!(has_shared_work() || steal_is_possible()) || !idle_take_p(m))
        return false;
    m->spinning = true;
    sched.spinning_count++;
    return true;
}

static bool become_poller(void)
{
    Nanos none = 0;
    if (atomic_compare_exchange_strong(&sched.poller_until, &none, FOREVER))
        return true;
    if (none > idle_earliest_timer())
        netpoll_break();
    return false;
}

static void serve_as_poller(M *m)
{
    GList woken = {0};
    Nanos until = nanos_max(1, idle_earliest_timer());
    chaos_window();
    atomic_store(&sched.poller_until, until);
    netpoll_wait(until, &woken);
    chaos_window();
    atomic_store(&sched.poller_until, 0);
    bool has_p = idle_take_p(m);
    ready_all(&woken);
    if (has_p && m->p->pace.mean > LONG_RUN)
        idle_watch(FOREVER);
}

/* Returns false, without sleeping, if an idle P needs this M to look for work or to poll. */
static bool sleep_until_needed(M *m)
{
    lock_take(&sched.lock);
    bool is_needed = sched.idle_ps && (has_shared_work() || !atomic_load(&sched.poller_until));
    if (!is_needed) {
        m->idle_link = sched.idle_ms;
        sched.idle_ms = m;
    }
    lock_drop(&sched.lock);
    chaos_window();
    if (is_needed)
        return false;
    monopoly_sleep(m);
    note_sleep(&m->note, FOREVER);
    monopoly_wake(m);
    return true;
}

void idle_wait(M *m)
{
    if (m->p && !release_p(m))
        return;
    while (!recheck(m)) {
        if (atomic_load(&sched.idle_p_count) && become_poller())
            serve_as_poller(m);
        if (m->p || sleep_until_needed(m))
            return;
    }
}
