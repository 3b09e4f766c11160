/* A heap of deadlines. It allocates nothing. Any thread may use any heap. */
#pragma once

#include "runtime/lock.h"

/* A G's place in a P's pairing heap. */
typedef struct Timer {
    Nanos when;
    struct Timer *child, *sibling, *before;
    struct Timers *_Atomic heap; /* NULL once it has fired. */
} Timer;

typedef struct Timers {
    Lock lock;
    Timer *root, *newest;
    _Atomic Nanos earliest;
} Timers;

void timers_init(Timers *timers);
void timer_start(Timers *timers, Timer *timer, Nanos when);

/* Returns true if the timer had already fired. */
bool timer_stop(Timer *timer);

/* Fires up to `capacity` timers that are due at `now`, earliest first, and lists them. */
size_t timers_take_due(Timers *timers, Nanos now, Timer **due, size_t capacity);
