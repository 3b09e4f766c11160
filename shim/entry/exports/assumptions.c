#include "shim/entry/exports/assumptions.h"

#include <gnu/lib-names.h>
#include <signal.h>

#include "shim/base/export.h"
#include "shim/base/signal_set.h"
#include "shim/base/symbols.h"
#include "shim/calls/futex/plain_mutex.h"
#include "shim/calls/futex/plain_semaphore.h"
#include "shim/core/thread/thread.h"
#include "shim/entry/exports/shared_locks.h"

/* Past any library that wraps it, which may call malloc or count the call. */
#define LIBC(name) ((__typeof__(name) *)symbol_find(LIBC_SO, #name))

Assumptions assumptions;

/* A kind that glibc refuses to make cannot be misread. */
static bool has_kind(int sharing, int robustness, int protocol, int expected)
{
    pthread_mutexattr_t attributes;
    pthread_mutex_t sample;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, sharing);
    pthread_mutexattr_setrobust(&attributes, robustness);
    pthread_mutexattr_setprotocol(&attributes, protocol);
    return LIBC(pthread_mutex_init)(&sample, &attributes) ||
           (sample.__data.__kind & (KIND_SHARED | KIND_ROBUST | KIND_PI)) == expected;
}

static bool are_kinds_known(void)
{
    int shared = PTHREAD_PROCESS_SHARED, stalled = PTHREAD_MUTEX_STALLED;
    return has_kind(shared, stalled, PTHREAD_PRIO_NONE, KIND_SHARED) &&
           has_kind(shared, PTHREAD_MUTEX_ROBUST, PTHREAD_PRIO_NONE, KIND_SHARED | KIND_ROBUST) &&
           has_kind(PTHREAD_PROCESS_PRIVATE, stalled, PTHREAD_PRIO_INHERIT, KIND_PI);
}

static bool are_signals_reserved(void)
{
    sigset_t set;
    sigemptyset(&set);
    return sigaddset(&set, SIGNAL_CANCEL) && sigaddset(&set, SIGNAL_SETXID);
}

static bool is_in_state(const pthread_mutex_t *mutex, int word, int owner)
{
    pthread_mutex_t expected = PTHREAD_MUTEX_INITIALIZER;
    expected.__data.__lock = word;
    expected.__data.__owner = owner;
    expected.__data.__nusers = owner != 0;
    for (size_t i = 0; i < sizeof expected.__size; i++)
        if (mutex->__size[i] != expected.__size[i])
            return false;
    return mutex_is_plain(mutex);
}

/* A wait that has timed out leaves the mark of a waiter. */
static bool are_plain_mutexes_known(void)
{
    pthread_mutex_t sample = PTHREAD_MUTEX_INITIALIZER;
    int id = (int)SYS(gettid, 0);
    LIBC(pthread_mutex_lock)(&sample);
    bool holds = is_in_state(&sample, 1, id) &&
                 LIBC(pthread_mutex_timedlock)(&sample, &(struct timespec){0}) == ETIMEDOUT &&
                 is_in_state(&sample, 2, id);
    LIBC(pthread_mutex_unlock)(&sample);
    return holds && is_in_state(&sample, 0, 0);
}

/* Another preloaded library may want to see each call. */
static bool are_semaphores_known(void)
{
    enum { VALUE = 0x1234567 };
    sem_t private, shared;
    return NEXT(sem_post) == LIBC(sem_post) && NEXT(sem_wait) == LIBC(sem_wait) &&
           !LIBC(sem_init)(&private, false, VALUE) && !LIBC(sem_init)(&shared, true, VALUE) &&
           semaphore_is_private(&private) && !semaphore_is_private(&shared) &&
           !LIBC(sem_post)(&private) && *semaphore_word(&private) == VALUE + 1;
}

static bool are_clocks_known(void)
{
    clockid_t clock;
    Thread nobody = {.tid = 0};
    return !pthread_getcpuclockid(pthread_self(), &clock) &&
           thread_of_clock(&nobody, clock) == SYS(gettid, 0);
}

const char *assumptions_verify(void)
{
    if (!are_kinds_known())
        return "libc marks the kinds of mutex in an unknown way";
    if (!are_signals_reserved())
        return "libc does not keep signals 32 and 33 to itself";
    assumptions =
        (Assumptions){are_plain_mutexes_known(), are_semaphores_known(), are_clocks_known()};
    return NULL;
}
