/* A private lock goes on to glibc, unless a monopoly lets it do without. */
#include "shim/entry/exports/locks.h"

#include <gnu/lib-names.h>
#include <pthread.h>
#include <sched.h>

#include "shim/base/export.h"
#include "shim/base/symbols.h"
#include "shim/calls/futex/plain_mutex.h"
#include "shim/core/thread/thread.h"
#include "shim/entry/exports/assumptions.h"
#include "shim/entry/exports/shared_locks.h"

enum { SPINS_BEFORE_YIELD = 100 };

/* Whether the kernel may have to know its owner. glibc marks every robust mutex as shared. */
static bool is_special(const pthread_mutex_t *mutex)
{
    return UNLIKELY(mutex->__data.__kind & (KIND_SHARED | KIND_PI));
}

/* Found at activation. With no look-up in their way, the two hot exports need no stack frame. */
static __typeof__(pthread_mutex_lock) *_Atomic next_lock, *_Atomic next_unlock;

void mutex_prepare_exports(void)
{
    next_lock = NEXT(pthread_mutex_lock);
    next_unlock = NEXT(pthread_mutex_unlock);
    /* Another preloaded library may want to see each call. */
    if (next_lock != symbol_find(LIBC_SO, "pthread_mutex_lock") ||
        next_unlock != symbol_find(LIBC_SO, "pthread_mutex_unlock") ||
        !assumptions.hold_for_plain_mutexes)
        monopoly_forbid();
}

static __attribute__((noinline)) int lock_any(pthread_mutex_t *mutex)
{
    return is_special(mutex) ? shared_mutex_lock(mutex, (Patience){0})
                             : NEXT(pthread_mutex_lock)(mutex);
}

EXPORT int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    if (LIKELY(mutex_is_plain(mutex) && monopoly_swap(mutex_word(mutex), 0, 1))) {
        mutex->__data.__owner = PEEK(thread_current()->tid);
        mutex->__data.__nusers++;
        return 0;
    }
    __typeof__(pthread_mutex_lock) *next = PEEK(next_lock);
    return LIKELY(next) && !is_special(mutex) ? next(mutex) : lock_any(mutex);
}

EXPORT int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    return is_special(mutex) ? shared_mutex_lock(mutex, (Patience){.only_try = true})
                             : NEXT(pthread_mutex_trylock)(mutex);
}

EXPORT int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *until)
{
    return is_special(mutex) ? shared_mutex_lock(mutex, (Patience){false, CLOCK_REALTIME, until})
                             : NEXT(pthread_mutex_timedlock)(mutex, until);
}

EXPORT int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
                                   const struct timespec *until)
{
    return is_special(mutex) ? shared_mutex_lock(mutex, (Patience){false, clock, until})
                             : NEXT(pthread_mutex_clocklock)(mutex, clock, until);
}

static __attribute__((noinline)) int unlock_any(pthread_mutex_t *mutex)
{
    return is_special(mutex) ? shared_mutex_unlock(mutex) : NEXT(pthread_mutex_unlock)(mutex);
}

EXPORT int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    if (LIKELY(monopoly_is_held() && mutex_is_plain(mutex))) {
        mutex->__data.__owner = 0;
        mutex->__data.__nusers--;
        if (LIKELY(monopoly_swap(mutex_word(mutex), 1, 0)))
            return 0;
        mutex->__data.__nusers++;
    }
    __typeof__(pthread_mutex_unlock) *next = PEEK(next_unlock);
    return LIKELY(next) && !is_special(mutex) ? next(mutex) : unlock_any(mutex);
}

static int make_consistent(void *mutex)
{
    return NEXT(pthread_mutex_consistent)(mutex);
}

EXPORT int pthread_mutex_consistent(pthread_mutex_t *mutex)
{
    return is_special(mutex) ? shared_mutex_use(mutex, make_consistent, mutex)
                             : make_consistent(mutex);
}

typedef struct ConditionWait {
    pthread_cond_t *condition;
    pthread_mutex_t *mutex;
    const clockid_t *clock;
    const struct timespec *until;
} ConditionWait;

static int wait_on_condition(void *arg)
{
    ConditionWait *wait = arg;
    if (wait->clock)
        return NEXT(pthread_cond_clockwait)(wait->condition, wait->mutex, *wait->clock,
                                            wait->until);
    return wait->until ? NEXT(pthread_cond_timedwait)(wait->condition, wait->mutex, wait->until)
                       : NEXT(pthread_cond_wait)(wait->condition, wait->mutex);
}

static COLD int wait_shared(pthread_cond_t *condition, pthread_mutex_t *mutex, bool has_clock,
                            clockid_t clock, const struct timespec *until)
{
    ConditionWait wait = {condition, mutex, has_clock ? &clock : NULL, until};
    return shared_mutex_use(mutex, wait_on_condition, &wait);
}

EXPORT int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    return is_special(mutex) ? wait_shared(condition, mutex, false, 0, NULL)
                             : NEXT(pthread_cond_wait)(condition, mutex);
}

EXPORT int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                  const struct timespec *until)
{
    return is_special(mutex) ? wait_shared(condition, mutex, false, 0, until)
                             : NEXT(pthread_cond_timedwait)(condition, mutex, until);
}

EXPORT int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                  clockid_t clock, const struct timespec *until)
{
    return is_special(mutex) ? wait_shared(condition, mutex, true, clock, until)
                             : NEXT(pthread_cond_clockwait)(condition, mutex, clock, until);
}

/* The owner may be waiting for this very P. */
EXPORT int pthread_spin_lock(pthread_spinlock_t *lock)
{
    if (!PEEK(weft_is_active))
        return NEXT(pthread_spin_lock)(lock);
    for (unsigned spins = 1; pthread_spin_trylock(lock); spins++) {
        if (spins % SPINS_BEFORE_YIELD == 0)
            sched_yield();
        arch_relax();
    }
    return 0;
}
