/* All of this is within one group.
 *
 * A producer queues a G and then reads the counts of idle Ps and spinning Ms; it wakes an M only
 * if a P is idle and none spins. An M that gives up updates both counts and then reads every queue.
 * Each side writes before it reads, with a full fence between, so one of them sees the other.
 * A spinner that finds work wakes another, since producers saw it and woke nobody. */
#include "runtime/sched/idle.h"

#include "runtime/mechanism/alarm.h"
#include "runtime/mechanism/kick.h"
#include "runtime/mechanism/m.h"
#include "runtime/mechanism/procs.h"
#include "runtime/sched/balance.h"
#include "runtime/sched/netpoll.h"
#include "runtime/sched/policy.h"
#include "runtime/sched/steal.h"
#include "runtime/sched/switch.h"
#include "runtime/sched/sysmon.h"

bool idle_has_shared_work(Group *group)
{
    return group_has_queued(group) || (atomic_load(&sched.heavy.count) && policy_is_strict());
}

bool idle_has_work_for_p(Group *group)
{
    return idle_has_shared_work(group) || steal_is_possible(group);
}

GList *idle_queue_for_outside(Group *group)
{
    if (atomic_load(&group->light.count) && policy_has_room_for_light(group))
        return &group->light;
    return atomic_load(&sched.heavy.count) && policy_has_room_for_heavy(group) ? &sched.heavy
                                                                               : NULL;
}

void idle_arrive(M *m)
{
    Group *group = m->group;
    if (m->is_starting)
        group->starting_count--;
    m->is_starting = false;
}

unsigned idle_count_watchers(Group *group)
{
    unsigned count = 0;
    for (size_t i = 0; i < MAX_WATCHERS; i++)
        count += atomic_load(&group->watchers[i]) != NULL;
    return count;
}

bool idle_is_unwatched(Group *group)
{
    return !idle_count_watchers(group) &&
           (netpoll_is_armed(group) || alarm_time(group) != FOREVER) && !PEEK(sched.is_retired);
}

/* The P's Gs go where any M will find them. */
static COLD void shelve(P *p)
{
    Group *group = p->group;
    lock_take(&group->lock);
    for (G *g; (g = runq_take_next(&p->queue)) || (g = runq_pop(&p->queue));)
        glist_push(&group->shared, g);
    idle_p_push(p);
    lock_drop(&group->lock);
}

/* Sysmon tries again, and can make an M where a home cannot. */
static COLD void do_without_m(Group *group, P *p, bool spinning)
{
    if (p)
        shelve(p);
    if (spinning)
        group->spinning_count--;
    bool is_home = m_current()->kind == M_HOME;
    if (!is_home && !kick_watchers(group))
        sched.lacked_m_at = clock_now();
    group_mark(&sched.crowded, group); /* An M that is recalled may be another group's. */
    if (is_home)
        sysmon_hurry();
    else
        sysmon_rouse();
}

static void work(M *m)
{
    idle_arrive(m);
    if (m_is_prepared(m))
        sched_run(m);
    do_without_m(m->group, m->p, m->spinning);
}

/* `p` may be NULL, and `m` is an idle M or NULL. */
static bool start_m(Group *group, P *p, M *m, bool spinning)
{
    /* A home may carry state that no worker should inherit. */
    bool is_new = !m && m_current()->kind != M_HOME;
    if (is_new && (m = m_new(M_WORKER)))
        m->group = group;
    if (m) {
        m->spinning = spinning;
        if ((m->is_starting = !p))
            group->starting_count++;
        else
            p_give(p, m);
        if (!is_new)
            note_wake(&m->note);
        if (!is_new || m_start_async(m, work))
            return true;
        group->starting_count -= !p;
    }
    do_without_m(group, p, spinning);
    return false;
}

/* One M at a time is on its way, and starts the next when it gets there. A crowd of wake-ups would
 * otherwise make an M each before the first had been counted. A light G does not rely on that one,
 * which the kernel may keep waiting, if others are idle. */
static bool start_m_without_p(Group *group, bool may_make)
{
    uint32_t starting = atomic_load(&group->starting_count);
    if (starting > (PEEK(group->light.count) ? PEEK(group->processors) : 0))
        return true;
    lock_take(&group->lock);
    M *m = idle_m_pop(group);
    lock_drop(&group->lock);
    return m || (may_make && !starting) ? start_m(group, NULL, m, false) : starting;
}

bool idle_start_m(Group *group)
{
    return start_m_without_p(group, true);
}

/* Making an M takes longer than a brief backlog of light Gs lasts. So while another G runs outside
 * the Ps, only sysmon does, unless a processor is free for a heavy one. */
bool idle_fill_outside(Group *group)
{
    GList *queue = idle_queue_for_outside(group);
    uint32_t enough = queue == &sched.heavy ? PEEK(group->processors) : 1;
    return queue && start_m_without_p(group, m_current()->kind == M_SERVICE ||
                                                 outside_count_running(group) < enough);
}

static __attribute__((noinline)) bool wake_spinner(Group *group)
{
    uint32_t none = 0;
    if (!atomic_compare_exchange_strong(&group->spinning_count, &none, 1))
        return true;
    chaos_window();
    lock_take(&group->lock);
    P *p = idle_p_pop(group);
    M *m = p ? idle_m_pop(group) : NULL;
    if (!p)
        group->spinning_count--; /* Under the lock, so before any P next goes idle. */
    lock_drop(&group->lock);
    if (p)
        start_m(group, p, m, true);
    else
        sysmon_rouse(); /* Another producer may have counted on this spinner. */
    return p;
}

bool idle_wake_spinner(Group *group)
{
    atomic_thread_fence(memory_order_seq_cst);
    return PEEK(group->spinning_count) || (PEEK(group->idle_p_count) && wake_spinner(group));
}

static bool wake_spare_p(Group *group)
{
    atomic_thread_fence(memory_order_seq_cst);
    return PEEK(group->spinning_count) || (policy_has_spare_p(group) && wake_spinner(group));
}

void idle_wake_p(Group *group)
{
    if (wake_spare_p(group))
        return;
    balance_ask(group);
    sysmon_rouse();
}

/* For one whom producers may have counted on. Returns false if there is no work anywhere. */
static bool pass_on_work(Group *group)
{
    if (idle_has_work_for_p(group))
        idle_wake_p(group);
    else if (!balance_crowded(group))
        return false;
    else if (!wake_spare_p(group))
        balance_wake_helper(group);
    return true;
}

void idle_hand_off(P *p)
{
    Group *group = p->group;
    if (UNLIKELY(p_is_surplus(p))) {
        shelve(p);
        idle_wake_p(group);
        return;
    }
    lock_take(&group->lock);
    bool has_work = !runq_is_empty(&p->queue) || idle_has_shared_work(group);
    M *m = has_work ? idle_m_pop(group) : NULL;
    POKE(p->m, NULL);
    if (!has_work)
        idle_p_push(p);
    lock_drop(&group->lock);
    if (has_work)
        start_m(group, p, m, false);
    else if (!pass_on_work(group) && idle_is_unwatched(group))
        idle_start_m(group);
}

bool idle_start_spinning(M *m)
{
    Group *group = m->group;
    if (m->spinning)
        return true;
    if (2 * PEEK(group->spinning_count) >= PEEK(group->procs) - PEEK(group->idle_p_count))
        return false;
    m->spinning = true;
    group->spinning_count++;
    return true;
}

void idle_stop_spinning(M *m)
{
    Group *group = m->group;
    m->spinning = false;
    if (--group->spinning_count == 0)
        pass_on_work(group);
}
