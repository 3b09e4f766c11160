/* Homes: kernel threads that serve one G each, outside the Ps. A G needs one for whatever the
 * kernel ties to a thread. The first G's home is the leader.
 *
 * The caller keeps two threads from calling home_hold or home_release for one G at once. */
#pragma once

#include "runtime/model.h"

typedef enum HomeOrigin {
    HOME_CLEAN,     /* With the kernel state that the process had at the start. */
    HOME_INHERITED, /* With the calling kernel thread's. */
} HomeOrigin;

/* Gives `g` a home unless it has one, and keeps it there until a matching home_release or the G's
 * end. Returns NULL if no kernel thread can be made. */
M *home_hold(G *g, HomeOrigin origin);

/* A home that was never changed may serve another G afterwards. */
void home_release(G *g, bool is_reusable);

/* Makes a G that holds a home run only there, from its next switch. Pins nest. */
void home_pin(G *g);

/* On a G that holds a home: goes there for a while. */
void home_visit(void);

/* On a G: undoes one home_pin or home_visit. */
void home_unpin(void);

/* On a G: moves to the home or back to the Ps, if its pins say that it should. */
void home_settle(void);

/* On a G: returns a second kernel thread that does the leader's duty, or NULL if none can be made.
 * It is needed before the leader is put to other work for long. */
M *home_relieve_leader(void);

/* For the runtime. */
void home_stop_relief(void);
void home_send(G *g);
G *home_await_guest(M *m);
void home_vacate(G *g);
