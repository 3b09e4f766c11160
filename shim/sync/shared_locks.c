/* Robust and priority-inheriting mutexes that other processes can see. The kernel itself reads the
 * owner's id in these, and knows no G's. So for the length of each call, glibc sees the id of the
 * Thread's home instead. The Thread keeps that home while it holds the lock, and the home carries
 * its robust list, so the kernel releases the lock if the process is killed.
 *
 * Contenders in one process take turns at a turnstile first, so that they need one home between
 * them, not one each. */
#include <linux/futex.h>
#include <pthread.h>
#include <unistd.h>

#include "shim/export.h"
#include "shim/gate/table.h"
#include "shim/sync/shared_locks.h"
#include "shim/sync/shared_maps.h"

/* The bits of a mutex's kind, which static initialisers have made part of glibc's ABI. */
enum { KIND_ROBUST = 16, KIND_PI = 32 };

typedef struct Turnstile {
    const void *lock;
    pthread_mutex_t mutex;
    unsigned users;
} Turnstile;

/* One call on a shared lock. */
typedef struct Visit {
    Thread *thread;
    Turnstile *turnstile;
    int own_id;
    bool keeps_lease;
} Visit;

static PER_RUN pthread_mutex_t turnstiles_mutex;
static PER_RUN Turnstile turnstiles[64];

/* The first Thread's id is real already. */
static Thread *thread_for_mutex(const pthread_mutex_t *mutex)
{
    Thread *thread = mutex->__data.__kind & (KIND_ROBUST | KIND_PI) ? thread_if_active() : NULL;
    return thread && thread->libc_tid && shared_maps_has((uintptr_t)mutex) ? thread : NULL;
}

/* Turnstiles only save kernel threads, so when all are in use the caller goes without. */
static Turnstile *turnstile_join(const void *lock)
{
    Turnstile *found = NULL;
    NEXT(pthread_mutex_lock)(&turnstiles_mutex);
    for (Turnstile *each = turnstiles; each < turnstiles + COUNT_OF(turnstiles); each++)
        if (each->users ? each->lock == lock : !found)
            found = each;
    if (found) {
        found->lock = lock;
        found->users++;
    }
    NEXT(pthread_mutex_unlock)(&turnstiles_mutex);
    return found;
}

static void turnstile_leave(Turnstile *turnstile)
{
    NEXT(pthread_mutex_lock)(&turnstiles_mutex);
    turnstile->users--;
    NEXT(pthread_mutex_unlock)(&turnstiles_mutex);
}

static void turnstile_pass(Visit *visit, const void *lock, const Patience *patience)
{
    /* A holder may be locking again, and must not queue behind those who wait for it. */
    if (patience->only_try || visit->thread->shared_locks ||
        !(visit->turnstile = turnstile_join(lock)))
        return;
    pthread_mutex_t *mutex = &visit->turnstile->mutex;
    int error = patience->until
                    ? NEXT(pthread_mutex_clocklock)(mutex, patience->clock, patience->until)
                    : NEXT(pthread_mutex_lock)(mutex);
    if (error) {
        turnstile_leave(visit->turnstile);
        visit->turnstile = NULL;
    }
}

static int begin_visit(Visit *visit)
{
    long id = syscall(CALL_LEASE_ID);
    visit->own_id = *visit->thread->libc_tid;
    visit->keeps_lease = id < 0;
    if (id > 0)
        *visit->thread->libc_tid = (int)id;
    return id > 0 ? 0 : EAGAIN;
}

static void end_visit(void *arg)
{
    Visit *visit = arg;
    *visit->thread->libc_tid = visit->own_id;
    if (!visit->keeps_lease)
        syscall(CALL_RETURN_ID);
    if (visit->turnstile) {
        NEXT(pthread_mutex_unlock)(&visit->turnstile->mutex);
        turnstile_leave(visit->turnstile);
    }
}

static int acquire(pthread_mutex_t *mutex, const Patience *patience)
{
    if (patience->only_try)
        return NEXT(pthread_mutex_trylock)(mutex);
    return patience->until ? NEXT(pthread_mutex_clocklock)(mutex, patience->clock, patience->until)
                           : NEXT(pthread_mutex_lock)(mutex);
}

int shared_mutex_lock(pthread_mutex_t *mutex, Patience patience)
{
    Visit visit = {.thread = thread_for_mutex(mutex)};
    if (!visit.thread)
        return acquire(mutex, &patience);
    int saved_errno = errno;
    /* After a time-out at the turnstile, glibc still has its say: the lock may be free by now. */
    turnstile_pass(&visit, mutex, &patience);
    int result = begin_visit(&visit);
    if (!result) {
        result = acquire(mutex, &patience);
        visit.keeps_lease = !result || result == EOWNERDEAD;
    }
    end_visit(&visit);
    errno = saved_errno;
    return result;
}

/* A lock that was taken without passing an export bears the Thread's own id. */
static Thread *holder_under_real_id(const pthread_mutex_t *mutex)
{
    Thread *thread = thread_for_mutex(mutex);
    return thread && thread->shared_locks && (mutex->__data.__lock & FUTEX_TID_MASK) != thread->id
               ? thread
               : NULL;
}

int shared_mutex_unlock(pthread_mutex_t *mutex)
{
    Visit visit = {.thread = holder_under_real_id(mutex)};
    if (!visit.thread)
        return NEXT(pthread_mutex_unlock)(mutex);
    begin_visit(&visit);
    int result = NEXT(pthread_mutex_unlock)(mutex);
    end_visit(&visit);
    if (!result)
        syscall(CALL_RETURN_ID);
    return result;
}

int shared_mutex_use(pthread_mutex_t *mutex, int (*use)(void *), void *arg)
{
    Visit visit = {.thread = holder_under_real_id(mutex)};
    int result;
    if (!visit.thread)
        return use(arg);
    begin_visit(&visit);
    pthread_cleanup_push(end_visit, &visit);
    result = use(arg);
    pthread_cleanup_pop(true);
    return result;
}
