/* Futexes in private memory that the kernel's own table serves too: for a task outside weft that
 * shares the memory, or for an operation that weft does not know. On a G. */
#pragma once

#include "shim/calls/futex/table.h"

/* Around a time in which anything may wait in the kernel. Wake-ups then go there as well. */
void outsiders_enter(void);
void outsiders_leave(void);
void outsiders_enter_for_good(void);
bool outsiders_may_wait(void); /* Callable as the program. */

/* Wakes up to `most` that wait in the kernel, if any may, and counts them. On any M. */
int outsiders_wake(FutexKey key, int most, uint32_t bitset);

/* Around the life of a guest, which is a vfork child. It is too brief to admit, so its wake-ups are
 * inferred from the words that have changed. */
void outsiders_begin_visit(void);
void outsiders_end_visit(void);

/* For the service: does that while a guest stays. Returns when it is next `due`, or FOREVER. */
Nanos outsiders_watch(Nanos due);

/* For an outsider that stays. From now on every plain wait is the kernel's, where it can reach it.
 */
void outsiders_admit(void);

/* The same for one that runs the program's code, and so may use a condition variable too. */
void outsiders_admit_helper(void);

/* Read it with the bucket locked before joining it, or outsiders_admit may miss the wait. */
bool outsiders_are_admitted(void);

/* The first is for an outsider that is about to use a private condition variable, which it can do
 * only with glibc's code. From then on so does everyone. Read the second after joining a queue too.
 * Both are callable as the program. */
void outsiders_note_condition(void);
bool outsiders_use_conditions(void);
