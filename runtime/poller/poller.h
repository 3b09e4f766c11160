/* The contract that a back end of the netpoller meets. Any thread may call any function.
 * Events are edge-triggered hints: one may come late, twice, or for a descriptor since closed.
 * A descriptor's two directions may come as one event or as two. */
#pragma once

#include "runtime/own_fd.h"

typedef struct PollerEvent {
    void *token;
    unsigned events;
} PollerEvent;

enum { POLLER_BATCH = 128 };

/* Returns 0 or minus an error. Its descriptors go in `fds`, for the caller to place and close. */
long poller_open(OwnFd fds[POLLER_FDS_MAX]);

/* Changes the directions watched on `fd` from `old`; 0 stops watching. A direction that is ready
 * when it is added is reported. `token` is not NULL, and stays the same while `fd` is watched.
 * Returns 0, or minus an error with no direction added. */
long poller_watch(int fd, void *token, unsigned old, unsigned wanted);

/* Waits for events, up to `timeout`, or poller_break. One thread at a time may wait with a timeout
 * other than 0, and a break is kept until such a wait has seen it. Returns how many came, up to
 * `most`, which is at most POLLER_BATCH; the rest are kept in order. */
int poller_wait(PollerEvent *events, int most, Nanos timeout);
void poller_break(void);
