/* Sharing work between groups. Not for handlers that interrupted weft. */
#pragma once

#include "runtime/mechanism/model.h"

/* Sets an M of another group spinning, and returns false if none has a P to spare. */
bool balance_wake_helper(Group *group);

/* The same, after making work for which `group` has no P to spare. */
bool balance_ask(Group *group);

/* The other groups that may have a P to spare, and those that may have work for one. */
static inline GroupMask balance_roomy(const Group *group)
{
    return atomic_load(&sched.roomy) & ~group_bit(group);
}

static inline GroupMask balance_crowded(const Group *group)
{
    return atomic_load(&sched.crowded) & ~group_bit(group);
}

/* For a thief, after each visit to a crowded group. */
void balance_note_visit(Group *group);

/* For sysmon: moves Gs from where they would wait much longer than elsewhere, or for ever. `queued`
 * has what waits on the Ps of each group. */
void balance_level(const unsigned queued[], Nanos now);
