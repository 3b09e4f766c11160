/* A seed picks activities and their shapes. They run side by side, each checking its own
 * invariants, until the time is up. None waits with a time-out for another's wake-up, so a lost one
 * is a hang. */
#pragma once

#include "test/programs/support/common.h"

/* Starts its threads, and returns once they have all ended. */
typedef void Activity(void);
Activity relay, locks, timeouts, signals, cancellation, streams, queues, forks, churn, compute;

/* Every thread starts with this blocked. */
#define SIGNAL_AWAITED (SIGRTMIN + 1)

bool is_time_up(void);

void random_seed(uint64_t seed);

/* From the calling thread's own sequence, which its creator's determines. */
long random_below(long bound);
#define RANDOM_IN(least, most) ((least) + random_below((most) - (least) + 1))
#define PICK(array) ((array)[random_below(COUNT_OF(array))])

typedef void Role(void *shared, long index);
pthread_t role_start(Role *role, void *shared, long index);
void roles_run(long count, Role *role, void *shared);

/* Usually nothing; sometimes a yield, a spin or a sleep. */
void dawdle(void);

#define PTHREAD(call) CHECK_EQ(call, 0)
