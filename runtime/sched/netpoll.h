/* The scheduler's side of the netpoller. On an M's own stack. */
#pragma once

#include "runtime/mechanism/model.h"

/* How many events a P takes when it runs out of work. The rest queue in the kernel, so that a G
 * woken inside the program, which may hold what others need, does not wait behind them all. */
enum { NETPOLL_BATCH = 16 };

/* Whether the group's poller watches any descriptor. */
static inline bool netpoll_is_armed(Group *group)
{
    return atomic_load(&group->watched_count);
}

/* Both take up to `most` events, the alarm among them. The second blocks until one comes, or a
 * kick. */
void netpoll_check(Group *group, int most, GList *woken);
void netpoll_wait(Group *group, int most, GList *woken);
