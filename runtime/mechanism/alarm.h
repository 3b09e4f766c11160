/* Has a group's poller wake an M for the earliest timer of its Ps. Not for handlers that
 * interrupted weft. */
#pragma once

#include "runtime/mechanism/model.h"

/* As in the kernel, a timer waits until the end of its slack, unless another fires once it is due.
 */
static inline Nanos alarm_latest(Nanos due)
{
    Nanos slack = PEEK(sched.timer_slack);
    return due < FOREVER - slack ? due + slack : FOREVER;
}

/* Call after starting a timer. */
void alarm_cover(Group *group, Nanos due);

/* When it goes off, or FOREVER. It may be in the past until somebody has answered it. */
static inline Nanos alarm_time(Group *group)
{
    return atomic_load(&group->alarm);
}

/* The two halves of that answer, between which the caller fires every timer that is due. */
void alarm_clear(Group *group);
void alarm_cover_all(Group *group);
