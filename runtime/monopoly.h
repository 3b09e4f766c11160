/* While one M alone is awake, it needs no locked instructions. monopoly.c has the protocol. */
#pragma once

#include "arch/unlocked.h"
#include "runtime/sys.h"

struct M;

/* One of these, or the address of the rseq area of the M that has the monopoly. */
enum { MONOPOLY_NONE, MONOPOLY_OFFERED, MONOPOLY_ENDING };

typedef struct Monopoly {
    OWN_LINE _Atomic uintptr_t state;
} Monopoly;

extern Monopoly monopoly __attribute__((visibility("hidden")));

/* The next three are callable on any M that is awake, in weft or as the program.
 *
 * A compare-and-swap, for words that only this process's Ms write. It always may fail, and then the
 * caller does the work with a locked instruction. */
static inline bool monopoly_swap(_Atomic uint32_t *word, uint32_t expected, uint32_t desired)
{
    uintptr_t area = PEEK(monopoly.state);
    if (area <= MONOPOLY_ENDING)
        return false;
    ARCH_UNLOCKED_SWAP(&monopoly.state, area, word, expected, desired);
    return true;
refused:
    return false;
}

static inline bool monopoly_clear(void *_Atomic *word, void *expected)
{
    uintptr_t area = PEEK(monopoly.state);
    if (area <= MONOPOLY_ENDING)
        return false;
    ARCH_UNLOCKED_SWAP(&monopoly.state, area, word, expected, (void *)NULL);
    return true;
refused:
    return false;
}

static inline bool monopoly_is_held(void)
{
    return PEEK(monopoly.state) > MONOPOLY_ENDING;
}

/* Call while the process has one kernel thread, and then on each new worker. */
void monopoly_init(void);
void monopoly_enroll(struct M *m);

/* An M is awake from its start, and brackets its long sleeps with these. Between them it takes no
 * Lock and runs none of the program. */
void monopoly_sleep(struct M *m);
void monopoly_wake(struct M *m);

/* For sysmon, between those two: if just one worker is awake, it gets the monopoly. */
void monopoly_offer(void);

/* Call before a seccomp filter is installed, or a process that is no M shares the memory. */
void monopoly_forbid(void);
