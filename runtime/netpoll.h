/* Parking Gs on descriptors. Not for handlers that interrupted weft.
 *
 * A caller notes netpoll_edges, tries its call without blocking, joins, and then tries again each
 * time that netpoll_take_firing. Being fired is only a hint that the call may now succeed. */
#pragma once

#include "runtime/lock.h"
#include "runtime/own_fd.h"
#include "runtime/sched.h"

typedef struct PollWait PollWait;

/* One per descriptor number, zero at first, and never freed. */
typedef struct PollDesc {
    Lock lock;
    int fd;
    _Atomic uint32_t edges;
    _Atomic uint8_t watched;
    _Atomic bool was_unusual;
    uint8_t poller;  /* Which has it, while it is watched. */
    PollWait *waits; /* A ring. */
} PollDesc;

struct PollWait {
    G *g;
    PollDesc *_Atomic desc; /* Changes if the descriptor is closed meanwhile. */
    PollWait *next, *previous;
    _Atomic bool is_fired;
    _Atomic uint8_t trying;
    uint8_t events;
    bool is_exclusive; /* An event fires one such wait, which passes it on when it leaves. */
    bool is_direct;    /* Its G makes the blocking call itself, so the descriptor is not watched for
                          it. */
    _Atomic bool was_fired;
};

/* Only a hint. */
static inline bool netpoll_has_waits(PollDesc *desc)
{
    return __atomic_load_n(&desc->waits, __ATOMIC_RELAXED);
}

static inline uint32_t netpoll_edges(PollDesc *desc)
{
    return atomic_load(&desc->edges);
}

/* With desc->lock held, and `events`, `is_exclusive` and `is_direct` set. Fires at once if there
 * has been an event since `edges`. Returns 0, or minus the error that keeps the descriptor from
 * being watched.
 */
long netpoll_join(PollDesc *desc, PollWait *wait, uint32_t edges);

/* Makes an ordinary wait a direct one, after a try that found nothing. */
void netpoll_begin_direct(PollWait *wait);

/* Makes a direct wait an ordinary one, after its call was cut. Returns as netpoll_join does.
 * Without `may_watch` it makes no system call, and fails. */
long netpoll_end_direct(PollWait *wait, bool may_watch);

/* Whether there has been an event since the last time that this returned true. */
bool netpoll_take_firing(PollWait *wait);

/* Bracket one system call. Returns the descriptor to use, which is the same file as at the join. */
int netpoll_begin_try(PollWait *wait, bool may_block);
void netpoll_end_try(PollWait *wait);

/* Before an exclusive wait leaves: lets it off passing its firing on, unless `is_ready` says that
 * the file has more for the others. */
void netpoll_spare_others(PollWait *wait, bool (*is_ready)(void *), void *arg);

/* Returns the PollDesc that it left, still locked: weft's own, if it had no duplicate. */
PollDesc *netpoll_leave(PollWait *wait);

/* With desc->lock held, before the descriptor is closed. Its waits go on with `duplicate`,
 * that has none yet; without one they are fired and their tries get -1. */
void netpoll_close(PollDesc *desc, PollDesc *duplicate);

/* Stops watching a descriptor unless a wait depends on it. It takes desc->lock. */
void netpoll_rest(PollDesc *desc);

/* With desc->lock held: stops watching, and fires every wait. */
void netpoll_forsake(PollDesc *desc);

/* With desc->lock held: whether the number has ceased to be the file that is being watched. */
bool netpoll_is_stale(PollDesc *desc);

bool netpoll_is_closed(const PollDesc *desc);

/* At activation: opens one poller. Returns 0 or minus an error. The caller places the descriptors
 * in `fds`. */
long netpoll_open(OwnFd fds[POLLER_FDS_MAX]);

/* Makes whoever is blocked on those descriptors return. */
void netpoll_break(void);
