/* A semaphore goes on to glibc, unless a monopoly lets it do without. */
#include "shim/entry/exports/semaphores.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <unistd.h>

#include "shim/base/export.h"
#include "shim/calls/futex/outsiders.h"
#include "shim/calls/futex/plain_semaphore.h"
#include "shim/entry/exports/assumptions.h"

static inline bool add_under_monopoly(sem_t *semaphore, int change)
{
    if (!monopoly_is_held() || !assumptions.hold_for_semaphores || !semaphore_is_private(semaphore))
        return false;
    uint32_t value = PEEK(*semaphore_word(semaphore));
    return value + change <= SEM_VALUE_MAX &&
           monopoly_swap(semaphore_word(semaphore), value, value + change);
}

EXPORT int sem_wait(sem_t *semaphore)
{
    if (monopoly_is_held()) {
        pthread_testcancel();
        if (add_under_monopoly(semaphore, -1))
            return 0;
    }
    return NEXT(sem_wait)(semaphore);
}

static __typeof__(sem_post) *next_post(void)
{
    return NEXT(sem_post);
}

void semaphore_prepare_exports(void)
{
    next_post();
}

/* glibc asks for a wake-up until the waiter has run, and the table knows better. No other M was
 * awake at the change, so no waiter was between reading the word and joining the table. */
EXPORT int sem_post(sem_t *semaphore)
{
    if (!add_under_monopoly(semaphore, 1))
        return next_post()(semaphore);
    if (futex_table_may_have((FutexKey)semaphore) || outsiders_may_wait())
        syscall(SYS_futex, semaphore, FUTEX_WAKE_PRIVATE, 1);
    return 0;
}
