/* Locks and one-shot wake-ups between kernel threads. Not for handlers that interrupted weft. */
#pragma once

#include "arch/unlocked.h"
#include "runtime/sys.h"

/* While one M alone is awake it has the monopoly, and needs no locked instructions. The state is
 * one of these, or the address of the rseq area of the M that has the monopoly. */
enum { MONOPOLY_NONE, MONOPOLY_OFFERED, MONOPOLY_ENDING };

typedef struct Monopoly {
    OWN_LINE _Atomic uintptr_t state;
} Monopoly;

extern Monopoly monopoly __attribute__((visibility("hidden")));

/* These are callable on any M that is awake, in weft or as the program.
 *
 * A compare-and-swap, for words that only this process's Ms write. It always may fail, and then the
 * caller does the work with a locked instruction. */
#define DEFINE_MONOPOLY_SWAP(name, Word)                                    \
    static inline bool name(_Atomic(Word) *word, __typeof__(Word) expected, \
                            __typeof__(Word) desired)                       \
    {                                                                       \
        uintptr_t area = PEEK(monopoly.state);                              \
        if (area <= MONOPOLY_ENDING)                                        \
            return false;                                                   \
        ARCH_UNLOCKED_SWAP(&monopoly.state, area, word, expected, desired); \
        return true;                                                        \
    refused:                                                                \
        return false;                                                       \
    }

DEFINE_MONOPOLY_SWAP(monopoly_swap, uint32_t)
DEFINE_MONOPOLY_SWAP(monopoly_swap_wide, uint64_t)
DEFINE_MONOPOLY_SWAP(monopoly_swap_pointer, void *)

/* A sequentially consistent store, to such a word that is likely to hold `old`. */
#define MONOPOLY_STORE(word, old, new)         \
    (_Generic(*(word), uint64_t                \
              : monopoly_swap_wide, uint32_t   \
              : monopoly_swap)(word, old, new) \
         ? (void)0                             \
         : atomic_store(word, new))

static inline bool monopoly_is_held(void)
{
    return PEEK(monopoly.state) > MONOPOLY_ENDING;
}

/* Call before a seccomp filter is installed, or a process that is no M shares the memory. */
void monopoly_forbid(void);

/* After that: gives up the calling M's rseq area, so that the kernel can take another. */
void monopoly_withdraw(void);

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
