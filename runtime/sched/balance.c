/* A group runs its Gs by itself, and needs the others only so that no P idles while Gs wait. Two
 * masks bring them together: `crowded` has the groups that asked for help, and `roomy` those with a
 * P to spare. An asker marks itself and then reads `roomy`; an M that gives up its P marks its
 * group and then reads `crowded`. So one of them sees the other.
 *
 * A bit stays set until another group acts on it and finds it untrue, so that neither mask is
 * written while groups keep to themselves. Whoever clears one looks again afterwards. */
#include "runtime/sched/balance.h"

#include "runtime/mechanism/location.h"
#include "runtime/poller/poller.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/netpoll.h"
#include "runtime/sched/policy.h"
#include "runtime/sched/ready.h"
#include "runtime/sched/steal.h"

static void correct(_Atomic GroupMask *mask, Group *group, bool (*is_true)(Group *))
{
    if (is_true(group))
        return;
    *mask &= ~group_bit(group);
    chaos_window();
    if (is_true(group))
        group_mark(mask, group);
}

/* A spinner has a P that was spare, and sees the mark before it gives that up. */
static bool can_help(Group *group)
{
    return atomic_load(&group->spinning_count) || policy_has_spare_p(group);
}

static bool has_work(Group *group)
{
    return group_has_queued(group) || steal_is_possible(group);
}

bool balance_wake_helper(Group *group)
{
    for (GroupMask roomy; (roomy = balance_roomy(group));) {
        Group *helper = location_nearest(group, roomy);
        if (can_help(helper) && idle_wake_spinner(helper))
            return true;
        correct(&sched.roomy, helper, can_help);
    }
    return false;
}

bool balance_ask(Group *group)
{
    if (sched.group_count == 1)
        return false;
    atomic_thread_fence(memory_order_seq_cst);
    group_mark(&sched.crowded, group);
    chaos_window();
    return balance_wake_helper(group);
}

void balance_note_visit(Group *group)
{
    correct(&sched.crowded, group, has_work);
}

/* It has lost its Ps, or has no M for one and can get none. */
static bool is_stranded(Group *group, Nanos now)
{
    return !PEEK(group->procs) || (policy_lacks_ms(now) && PEEK(group->idle_p_count) &&
                                   !PEEK(group->idle_m_count) && !idle_count_watchers(group));
}

/* They go round the groups until they come to one that can run them. */
static void evacuate(Group *group)
{
    GList gs = {0};
    if (!PEEK(group->light.count) && !PEEK(group->shared.count))
        return;
    lock_take(&group->lock);
    glist_append(&gs, &group->light);
    glist_append(&gs, &group->shared);
    lock_drop(&group->lock);
    ready_in(group_if_live(&sched.groups[(group->id + 1) % sched.group_count]), &gs);
}

/* Their descriptors follow them. */
static void move(Group *from, Group *to, uint32_t most)
{
    GList gs = {0};
    lock_take(&from->lock);
    while (gs.count < most && from->shared.first)
        glist_push(&gs, glist_pop(&from->shared));
    lock_drop(&from->lock);
    if (gs.count < most && PEEK(from->has_backlog))
        netpoll_check(from, (int)nanos_min(most - gs.count, POLLER_BATCH), &gs);
    if (gs.first)
        ready_in(to, &gs);
}

void balance_level(const unsigned queued[], Nanos now)
{
    Group *longest = NULL, *shortest = NULL;
    unsigned most = 0, least = UINT32_MAX;
    for (unsigned id = sched.group_count > 1 ? sched.group_count : 0; id-- > 0;) {
        Group *group = &sched.groups[id];
        if (is_stranded(group, now)) {
            evacuate(group);
            continue;
        }
        /* The kernel does not say how many events it is keeping, so this takes the worst. */
        unsigned movable =
            PEEK(group->shared.count) + (PEEK(group->has_backlog) ? PEEK(group->watched_count) : 0);
        unsigned wait = (queued[id] + movable) / nanos_max(1, PEEK(group->procs));
        if (movable && wait > most) {
            longest = group;
            most = wait;
        }
        if (wait < least) {
            shortest = group;
            least = wait;
        }
    }
    if (longest && most > 2 * least + STREAK)
        move(longest, shortest,
             (most - least) / 2 * nanos_min(PEEK(longest->procs), PEEK(shortest->procs)));
}
