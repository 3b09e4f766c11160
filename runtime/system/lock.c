#include "runtime/lock.h"

enum { SPINS_BEFORE_NAP = 500 };
enum { NOTE_CLEAR, NOTE_SLEEPING, NOTE_WOKEN };

PER_RUN Monopoly monopoly;

void backoff(unsigned *steps)
{
    if (++*steps < SPINS_BEFORE_NAP)
        arch_relax();
    else
        thread_nap();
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
