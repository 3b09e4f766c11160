/* weft's own descriptors. They sit out of the way, and look closed to the program. */
#pragma once

#include "runtime/own_fd.h"
#include "shim/base/text.h"

typedef enum Hidden {
    HIDDEN_SIGNALS,
    HIDDEN_BELL,
    HIDDEN_IDS,
    HIDDEN_LOG,
    HIDDEN_TRACE,
    HIDDEN_POLLERS, /* The first of theirs. */
} Hidden;

/* At activation: returns 0 or minus an error. Closing is for a process with one thread. */
long hidden_open_all(unsigned pollers, unsigned table_size, bool with_log);
void hidden_close_all(void);

/* The next four are callable anywhere. */
OwnFd *hidden_fd(Hidden which);

/* The bell is a timerfd that wakes the service when it rings, and when the realtime clock is set.
 */
void bell_set(Nanos when);
void bell_ring(void);

/* Writes to the stderr that the process had at activation. */
void hidden_log(const Text *line);

/* The rest are for a G. */
extern _Atomic unsigned hidden_floor_complement, hidden_highest, hidden_watermark;
bool hidden_look_up(int fd);

static inline bool hidden_is(int fd)
{
    return UNLIKELY(fd >= 0 && ~(unsigned)fd <= PEEK(hidden_floor_complement)) &&
           (unsigned)fd <= PEEK(hidden_highest) && hidden_look_up(fd);
}

/* Whether the program's use of this number means that weft's should move on to higher ones. They
 * must stay once a thread has a copy of the table. */
static inline bool hidden_are_near(long fd)
{
    return UNLIKELY(fd >= PEEK(hidden_watermark)) && fd <= PEEK(hidden_highest);
}

void hidden_move_on(int fd);
void hidden_stay(void);

/* The first that is at least `from` and below `end`, or ~0U. */
unsigned hidden_next(unsigned from, unsigned end);
unsigned hidden_next_in_limit(unsigned from);

/* For when the program has run out of descriptors: moves weft's, other than duplicates, beyond
 * RLIMIT_NOFILE. Returns whether that has freed a number. */
bool hidden_leave_limit(void);

/* Whether a child that the program has reaped was weft's, made to move a descriptor. */
bool hidden_claim_helper(int pid);

/* A hidden duplicate keeps a closed file open for the calls still waiting on it.
 * Returns -1 if no descriptor is free. Releasing closes it unless the program has claimed it. */
int hidden_make_duplicate(int fd, bool must_be_beyond);
void hidden_release_duplicate(int duplicate, bool should_close);
bool hidden_has_duplicates(void);

/* Moves weft's descriptor, if any, off a number that the program is about to take, and leaves the
 * number open. Returns 0 or minus an error. */
long hidden_vacate(int fd);

/* close_range, around weft's descriptors. */
long hidden_close_range(unsigned first, unsigned last);

/* Keep the set from changing, as across a fork. */
void hidden_lock(void);
void hidden_unlock(void);
