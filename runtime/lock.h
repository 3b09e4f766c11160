/* Locks and one-shot wake-ups between kernel threads. Not for handlers that interrupted weft. */
#pragma once

#include "runtime/monopoly.h"

/* Never held across a switch. A waiter spins and then naps, so release is one plain store. */
typedef struct Lock {
    _Atomic uint32_t held;
} Lock;

void lock_contend(Lock *lock);

static inline void lock_take(Lock *lock)
{
    if (!monopoly_swap(&lock->held, 0, 1) && UNLIKELY(atomic_exchange(&lock->held, 1)))
        lock_contend(lock);
}

static inline void lock_drop(Lock *lock)
{
    atomic_store_explicit(&lock->held, 0, memory_order_release); /* Pairs with lock_take. */
}

/* One step of waiting for another kernel thread; `*steps` starts at 0. */
void backoff(unsigned *steps);

/* One thread sleeps on a Note; a wake-up before the sleep is remembered. */
typedef struct Note {
    _Atomic uint32_t state;
} Note;

/* Returns true if woken, false at the deadline. */
bool note_sleep(Note *note, Nanos deadline);
void note_wake(Note *note);
