#include "runtime/lock.h"

#define NAP_STEP (5 * MICROSECOND)

enum { SPINS_BEFORE_NAP = 500 };
enum { NOTE_CLEAR, NOTE_SLEEPING, NOTE_WOKEN };

PER_RUN Monopoly monopoly;

/* Naps lengthen. A real-time thread has no timer slack, so a short one can end before it has slept,
 * and such waiters would keep a holder of lower priority from ever running. */
void backoff(unsigned *steps)
{
    _Atomic uint32_t never = 0;
    if (++*steps <= SPINS_BEFORE_NAP)
        arch_relax();
    else
        word_wait(&never, 0, clock_now() + (*steps - SPINS_BEFORE_NAP) * NAP_STEP);
}

COLD void lock_contend(Lock *lock)
{
    unsigned steps = 0;
    while (PEEK(lock->held) || atomic_exchange(&lock->held, 1))
        backoff(&steps);
}

bool note_sleep(Note *note, Nanos deadline)
{
    uint32_t state = NOTE_CLEAR;
    if (atomic_compare_exchange_strong(&note->state, &state, NOTE_SLEEPING))
        while (atomic_load(&note->state) == NOTE_SLEEPING &&
               !word_wait(&note->state, NOTE_SLEEPING, deadline)) {
        }
    return atomic_exchange(&note->state, NOTE_CLEAR) == NOTE_WOKEN;
}

void note_wake(Note *note)
{
    if (atomic_exchange(&note->state, NOTE_WOKEN) == NOTE_SLEEPING)
        word_wake(&note->state);
}
