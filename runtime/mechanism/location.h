/* How far apart Ps and groups are. Ms are not pinned, so a location is only where one was last
 * seen.
 */
#pragma once

#include "runtime/mechanism/model.h"

typedef enum Distance { SAME_CACHE, SAME_NODE, OTHER_NODE } Distance;

static inline Distance location_distance(Location a, Location b)
{
    return a.node != b.node ? OTHER_NODE : a.cache != b.cache ? SAME_NODE : SAME_CACHE;
}

/* For a P's owner, if there is a SchedConfig.locate. */
void location_note(P *p);

/* The nearest of `groups`, which is not empty. Of equals it is the first after `from`, so that
 * groups do not all turn to the same one. */
Group *location_nearest(const Group *from, GroupMask groups);
