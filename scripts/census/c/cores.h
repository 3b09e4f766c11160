/* The made-up machine. Each kernel thread has a core to itself, with a clock of its own, and only
 * the one whose clock is furthest behind really runs. So nothing in the census needs a lock. */
#pragma once

#include <poll.h>

#include "runtime/machine.h"

enum { MAX_CORES = 4096 };

typedef struct Core {
    M *m; /* NULL for the leader. */
    int tid;
    uint16_t number; /* From 1. */
    _Atomic uint32_t has_turn;
    void (*entry)(void *);
    unsigned locks_held;
    int pending_signal;

    /* Its search for work: the P that it last looked at, or NULL, and its M's switches by then. */
    const void *looked_at;
    uint64_t switches;

    /* While it waits. */
    bool is_waiting, is_woken;
    const void *word;
    const struct pollfd *fds;
    size_t fd_count;
    Nanos waiting_since, waited;
} Core;

typedef struct Running {
    Core *core;
    Nanos now, turn_end;
} Running;

/* Add to `now` to spend time. */
extern Running running;

void cores_boot(void);

/* The earliest time at which anything may yet happen. */
Nanos cores_floor(void);

/* NULL past the last. */
Core *core_at(size_t index);
Core *core_of_thread(int tid);
Nanos core_cpu_time(const Core *core);

/* Lets other cores catch up, if this one is a turn ahead. These two may run a signal's handler, and
 * so return on another core. */
void core_pause(void);

/* Waits for the deadline, a signal, or whichever of `word` and `fds` it is given. Returns 0,
 * -ETIMEDOUT or -EINTR. */
long core_wait(const void *word, const struct pollfd *fds, size_t fd_count, Nanos deadline);

long cores_wake(const void *word, long most);
void core_signal(Core *core, int signal);

/* Has a timerfd expire by the made-up clock. */
void cores_set_timer(int fd, Nanos when);

/* After a call that may have made a descriptor ready. */
void cores_note_call(void);

/* Adds a core for a kernel thread, which calls core_begin first and core_end last. */
Core *core_add(M *m);
void core_cancel(Core *core);
void core_begin(Core *core);
void core_end(void);
