/* The contract that a back end of the netpoller meets. Any thread may call any function.
 * Events are edge-triggered hints: one may come late, twice, or for a descriptor since closed.
 * A descriptor's two directions may come as one event or as two. */
#pragma once

#include <stdbool.h>

#include "runtime/own_fd.h"

typedef struct PollerEvent {
    void *token;
    unsigned events;
} PollerEvent;

enum { POLLER_BATCH = 128 };

/* Returns 0 or minus an error. A poller is its descriptors, which the caller places and closes.
 * Pollers share nothing. */
long poller_open(OwnFd poller[POLLER_FDS_MAX]);

/* Changes the directions watched on `fd` from `old`; 0 stops watching. A direction that is ready
 * when it is added is reported. `token` is not NULL, and stays the same while `fd` is watched.
 * Returns 0, or minus an error with no direction added. */
long poller_watch(OwnFd *poller, int fd, void *token, unsigned old, unsigned wanted);

/* Has an event with a NULL token come once, at `when` and never before. It replaces the last alarm,
 * whose event may still come. One thread at a time may call it. */
void poller_set_alarm(OwnFd *poller, Nanos when);

/* Takes events, and if `blocks`, waits for the first or for a signal. Several threads may wait, and
 * an event goes to one. Returns how many came, up to `most`, which is at most POLLER_BATCH; the
 * rest are kept in order. */
int poller_wait(OwnFd *poller, PollerEvent *events, int most, bool blocks);
