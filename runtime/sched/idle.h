/* Idle Ps and Ms, and the spinning protocol. Not for handlers that interrupted weft. */
#pragma once

#include "runtime/sched/model.h"

/* Call after making work that another P could take. Sets an M spinning unless one is already. */
void idle_wake_p(void);

/* Sees to it that some M watches the network and a timer due at `when`, if a P is idle. */
void idle_watch(Nanos when);

/* Gives `m` an idle P if there is one. */
bool idle_take_p(M *m);

/* Finds another M for a P whose own is blocked, or makes the P idle. */
void idle_hand_off(P *p);

/* For an M that was started with a P, but cannot run Gs. */
void idle_give_back(M *m);

/* Returns false if enough Ms are spinning already. */
bool idle_start_spinning(M *m);

/* Call when `m` has found work. */
void idle_stop_spinning(M *m);

/* On an M's own stack: gives up any P, and returns with one when there may be work. */
void idle_wait(M *m);

/* The earliest timer of any P. */
Nanos idle_earliest_timer(void);
