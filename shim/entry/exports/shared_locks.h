/* The calls on mutexes that are process-shared or inherit priority, for exports. Each returns what
 * its pthread call does. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* The bits of a mutex's kind. */
enum { KIND_ROBUST = 16, KIND_PI = 32, KIND_SHARED = 128 };

/* How long a lock call waits: not at all, until a time, or (all zero) for ever. */
typedef struct Patience {
    bool only_try;
    clockid_t clock;
    const struct timespec *until;
} Patience;

int shared_mutex_lock(pthread_mutex_t *mutex, Patience patience);
int shared_mutex_unlock(pthread_mutex_t *mutex);

/* Calls `use`, which needs `mutex` held, as a wait on a condition does. */
int shared_mutex_use(pthread_mutex_t *mutex, int (*use)(void *), void *arg);
