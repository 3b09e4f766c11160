/* A group runs its Gs by itself, and needs the others only so that no P idles while Gs wait. Two
 * masks bring them together: `crowded` has the groups that asked for help, and `roomy` those with a
 * P to spare. An asker marks itself and then reads `roomy`; an M that gives up its P marks its
 * group and then reads `crowded`. So one of them sees the other.
 *
 * A bit stays set until another group acts on it and finds it untrue, so that neither mask is
 * written while groups keep to themselves. Whoever clears one looks again afterwards. */
#include "runtime/sched/balance.h"

#include "runtime/mechanism/location.h"
#include "runtime/sched/idle.h"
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
    return atomic_load(&group->shared.count) || atomic_load(&group->light.count) ||
           steal_is_possible(group);
}

bool balance_ask(Group *group)
{
    if (sched.group_count == 1)
        return false;
    atomic_thread_fence(memory_order_seq_cst);
    group_mark(&sched.crowded, group);
    chaos_window();
    for (GroupMask roomy; (roomy = balance_roomy(group));) {
        Group *helper = location_nearest(group, roomy);
        if (can_help(helper) && idle_wake_spinner(helper))
            return true;
        correct(&sched.roomy, helper, can_help);
    }
    return false;
}

void balance_note_visit(Group *group)
{
    correct(&sched.crowded, group, has_work);
}

static void move(Group *from, Group *to, uint32_t most)
{
    GList moved = {0};
    lock_take(&from->lock);
    for (G *g;
         moved.count < most && ((g = glist_pop(&from->light)) || (g = glist_pop(&from->shared)));)
        glist_push(&moved, g);
    lock_drop(&from->lock);
    if (moved.first)
        ready_in(to, &moved);
}

/* It has lost its Ps, or has no M and can get none. Its Gs go round until they find both. */
static bool is_stranded(Group *group, Nanos now)
{
    return PEEK(group->idle_p_count) >= PEEK(group->procs) &&
           (!PEEK(group->procs) || policy_lacks_ms(now));
}

void balance_level(const unsigned queued[], Nanos now)
{
    Group *longest = NULL, *shortest = NULL;
    unsigned most = 0, least = UINT32_MAX;
    for (unsigned id = sched.group_count > 1 ? sched.group_count : 0; id-- > 0;) {
        Group *group = &sched.groups[id];
        unsigned procs = PEEK(group->procs), shared = PEEK(group->shared.count);
        if (is_stranded(group, now) || !procs) {
            if (shared || PEEK(group->light.count))
                move(group, group_if_live(&sched.groups[(id + 1) % sched.group_count]), UINT32_MAX);
            continue;
        }
        unsigned wait = (queued[id] + shared) / procs;
        if (shared && wait > most) {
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
