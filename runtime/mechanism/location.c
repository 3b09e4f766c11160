#include "runtime/mechanism/location.h"

void location_note(P *p)
{
    Location here = sched.config.locate();
    if (location_distance(here, PEEK(p->location)) != SAME_CACHE) {
        POKE(p->location, here);
        POKE(p->group->location, here);
    }
}

Group *location_nearest(const Group *from, GroupMask groups)
{
    Group *nearest = NULL;
    Distance least = OTHER_NODE;
    while (groups && !(nearest && least == SAME_CACHE)) {
        GroupMask later = groups & -group_bit(from);
        Group *group = &sched.groups[__builtin_ctz(later ? later : groups)];
        Distance distance = location_distance(PEEK(from->location), PEEK(group->location));
        if (!nearest || distance < least) {
            nearest = group;
            least = distance;
        }
        groups &= ~group_bit(group);
    }
    return nearest;
}
