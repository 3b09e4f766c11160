/* What a worker does once it has found no work; idle.c has the protocol that it keeps to. A few
 * such Ms, the watchers, block in the netpoller. The rest sleep on their Notes, and are the ones
 * that are woken for work. */
#include "runtime/sched/rest.h"

#include "runtime/mechanism/cpu_time.h"
#include "runtime/mechanism/m.h"
#include "runtime/mechanism/monopoly.h"
#include "runtime/mechanism/procs.h"
#include "runtime/poller/poller.h"
#include "runtime/sched/balance.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/netpoll.h"
#include "runtime/sched/policy.h"
#include "runtime/sched/ready.h"
#include "runtime/sched/switch.h"
#include "runtime/sched/sysmon.h"

/* Returns false, and keeps the P, if work has just come. */
static bool release_p(M *m)
{
    Group *group = m->group;
    lock_take(&group->lock);
    bool is_idle = !idle_has_shared_work(group);
    if (is_idle) {
        idle_p_push(m->p);
        m->p = NULL;
    }
    lock_drop(&group->lock);
    return is_idle;
}

static bool take_p_for_work(M *m)
{
    Group *group = m->group;
    chaos_window();
    bool was_spinning = m->spinning;
    if (was_spinning) {
        m->spinning = false;
        group->spinning_count--;
    }
    chaos_window();
    if (!idle_has_work_for_p(group) && (group->spinning_count || !balance_crowded(group)))
        return false;
    if (!p_take_idle(m)) {
        if (was_spinning)
            sysmon_rouse();
        return false;
    }
    m->spinning = true;
    group->spinning_count++;
    return true;
}

static G *take_for_outside(M *m)
{
    Group *group = m->group;
    G *g = NULL;
    if (idle_queue_for_outside(group)) {
        lock_take(&group->lock);
        GList *queue = idle_queue_for_outside(group);
        bool is_heavy = queue == &sched.heavy;
        if (queue && (g = is_heavy ? ready_take(queue, &sched.heavy_lock) : glist_pop(queue)))
            outside_set(m, g, is_heavy ? OUTSIDE_RUNNING : OUTSIDE_LIGHT, STOP_NOT_YET);
        lock_drop(&group->lock);
    }
    if (g && group_of(g) != group)
        g->last_p = (uint8_t)atomic_load(&group->newest)->id;
    /* Whoever queued a light G may have counted on room that has since been taken. */
    if (!(g && idle_fill_outside(group)) && atomic_load(&group->light.count))
        sysmon_rouse();
    return g;
}

static M *_Atomic *become_watcher(M *m)
{
    Group *group = m->group;
    unsigned limit = policy_watcher_limit(group);
    for (size_t i = 0; i < MAX_WATCHERS && idle_count_watchers(group) < limit; i++) {
        M *none = NULL;
        if (!sched.is_retired && atomic_compare_exchange_strong(&group->watchers[i], &none, m))
            return &group->watchers[i];
    }
    return NULL;
}

/* Returns how many more fruitless wake-ups the M will bear, given that it would bear `patience`.
 * While every P is busy, events for Gs that are not waiting only take the processor from those, and
 * so do events that only join a backlog. */
static unsigned watch(M *m, M *_Atomic *post, unsigned patience)
{
    Group *group = m->group;
    GList woken = {0};
    atomic_store(&m->is_watching, true);
    /* Whoever failed to make an M for this work may have found no watcher to kick. */
    if (!(atomic_load(&group->idle_p_count) && idle_has_shared_work(group)))
        netpoll_wait(group, PEEK(group->shared.count) ? POLLER_BATCH : NETPOLL_BATCH, &woken);
    atomic_store(&m->is_watching, false);
    chaos_window();
    atomic_store(post, NULL);
    if (!woken.first)
        return patience - !PEEK(group->idle_p_count);
    Nanos now = clock_now();
    POKE(group->watched_at, now);
    run_restart(m, now);
    bool has_p = p_take_idle(m), is_backlog = !has_p && PEEK(group->shared.count);
    ready_all(&woken);
    if (has_p && PEEK(group->idle_p_count) && idle_is_unwatched(group) &&
        policy_watcher_limit(group))
        idle_start_m(group);
    return is_backlog ? 0 : STREAK;
}

/* Returns false if the M has been idle for so long that it should end. */
static bool sleep_on_note(M *m, bool may_end)
{
    Group *group = m->group;
    monopoly_sleep(m);
    bool is_woken = note_sleep(&m->note, may_end ? clock_now() + LINGER : FOREVER);
    monopoly_wake(m);
    if (is_woken)
        return true;
    lock_take(&group->lock);
    bool is_unwanted = m->is_asleep;
    if (is_unwanted)
        idle_m_remove(m);
    lock_drop(&group->lock);
    return !is_unwanted && note_sleep(&m->note, FOREVER);
}

static void sleep_until_needed(M *m)
{
    Group *group = m->group;
    lock_take(&group->lock);
    bool is_needed =
        (PEEK(group->idle_p_count) && idle_has_shared_work(group)) || idle_queue_for_outside(group);
    bool may_end = PEEK(group->idle_m_count) >= PEEK(group->procs);
    if (!is_needed)
        idle_m_push(m);
    lock_drop(&group->lock);
    chaos_window();
    if (is_needed)
        return;
    if (idle_is_unwatched(group))
        sysmon_rouse();
    if (!sleep_on_note(m, may_end))
        m_exit(m);
    idle_arrive(m);
}

G *rest_until_needed(M *m)
{
    if (m->p && !release_p(m))
        return NULL;
    for (unsigned patience = STREAK; !m->p && !take_p_for_work(m);) {
        G *g = take_for_outside(m);
        if (g)
            return g;
        M *_Atomic *post = patience ? become_watcher(m) : NULL;
        if (!post)
            sleep_until_needed(m);
        patience = post ? watch(m, post, patience) : STREAK;
    }
    return NULL;
}

static void sleep_and_work(M *m)
{
    if (!m_is_prepared(m))
        return;
    sleep_until_needed(m);
    sched_run(m);
}

/* The leader cannot make an M, so this one must be where a wake-up will find it. */
bool rest_start_first_m(void)
{
    M *m = m_new(M_WORKER);
    if (!m)
        return false;
    m->group = group_of(g_current());
    if (!m_start(m, sleep_and_work))
        return false;
    for (unsigned steps = 0; !atomic_load(&m->group->idle_m_count);)
        backoff(&steps);
    return true;
}
