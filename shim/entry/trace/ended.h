/* The Threads that ended lately, for `weft perf`. It knows a sample's Thread by its stack, and
 * would miss one that came and went between two looks at the living. Nothing is kept unless it
 * asks. */
#pragma once

#include "shim/core/thread/thread.h"

typedef struct Ended {
    _Atomic uint64_t number; /* Its place in the sequence, from 1; 0 while it is being written. */
    Nanos at;
    int *clear_tid;
    uint32_t stack_kib;
    int id;
    char name[16];
} Ended;

enum { ENDED_KEPT = 1 << 14 };

/* The reader keeps pushing the deadline ahead, so one that is killed leaves nothing on. */
extern _Atomic Nanos ended_wanted_until;
extern _Atomic uint64_t ended_count;
extern Ended ended_ring[ENDED_KEPT];

/* On any M, before the Thread's stack can go to another. */
void ended_note(Thread *thread);
