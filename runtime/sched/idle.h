/* The idle Ms of a group: how many there are, and waking them. Not for handlers that interrupted
 * weft. */
#pragma once

#include "runtime/mechanism/model.h"

/* Call after making work that another P could take. Sets an M spinning unless one is already, and
 * returns false if no P is idle. The second takes only a P that adds a processor, and without one
 * leaves the work to other groups and to sysmon. */
bool idle_wake_spinner(Group *group);
void idle_wake_p(Group *group);

/* Wakes an M without a P, to run a G outside the Ps or else to watch. False if it cannot. */
bool idle_start_m(Group *group);

/* Starts such an M if a G waits for one, and there is room. Returns whether one is coming. */
bool idle_fill_outside(Group *group);

/* Finds another M for a P that the caller has taken or is giving up, or makes the P idle. */
void idle_hand_off(P *p);

/* Returns false if enough Ms are spinning already. */
bool idle_start_spinning(M *m);

/* Call when `m` has found work. */
void idle_stop_spinning(M *m);

unsigned idle_count_watchers(Group *group);

/* Whether Gs wait for descriptors or timers, and no M is blocked in the netpoller for them. */
bool idle_is_unwatched(Group *group);

/* Whether the queues that its Ps share have work for a P. */
bool idle_has_shared_work(Group *group);

/* For rest.c: whether that or any P has some, and the queue from which an M may take a G to run
 * outside the Ps, if any. */
bool idle_has_work_for_p(Group *group);
GList *idle_queue_for_outside(Group *group);

/* For an M that has been woken. */
void idle_arrive(M *m);
