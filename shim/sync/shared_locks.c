/* Locks that other processes can see. glibc writes the owner's id into some of them, and
 * two processes under weft hand out the same ids. So for the length of each call, glibc sees the id
 * of the Thread's home instead. The Thread keeps that home while it holds the lock, and the home
 * carries its robust list, so the kernel releases the lock if the process is killed.
 *
 * Contenders in one process take turns at a turnstile first, so that they need one home between
 * them, not one each. */
#include <pthread.h>
#include <unistd.h>

#include "shim/export.h"
#include "shim/gate/table.h"
#include "shim/sync/shared_locks.h"
#include "shim/sync/shared_maps.h"

/* The bits of a mutex's kind, which static initialisers have made part of glibc's ABI. */
enum { KIND_TYPE = 3, KIND_ROBUST = 16, KIND_PI = 32 };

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
static Thread *thread_to_disguise(const void *lock)
{
    Thread *thread = thread_if_active();
    return thread && thread != thread_first && thread->clear_tid && shared_maps_has((uintptr_t)lock)
               ? thread
               : NULL;
}

static Thread *thread_for_mutex(const pthread_mutex_t *mutex)
{
    int kind = mutex->__data.__kind, type = kind & KIND_TYPE;
    bool knows_owner = kind & (KIND_ROBUST | KIND_PI) || type == PTHREAD_MUTEX_RECURSIVE ||
                       type == PTHREAD_MUTEX_ERRORCHECK;
    return knows_owner ? thread_to_disguise(mutex) : NULL;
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
    visit->own_id = *visit->thread->clear_tid;
    visit->keeps_lease = id < 0;
    if (id > 0)
        *visit->thread->clear_tid = (int)id;
    return id > 0 ? 0 : EAGAIN;
}

static void end_visit(void *arg)
{
    Visit *visit = arg;
    *visit->thread->clear_tid = visit->own_id;
    if (!visit->keeps_lease)
        syscall(CALL_RETURN_ID);
    if (visit->turnstile) {
        NEXT(pthread_mutex_unlock)(&visit->turnstile->mutex);
        turnstile_leave(visit->turnstile);
    }
}

typedef int Acquire(void *lock, const Patience *patience);

static int acquire_disguised(Thread *thread, Acquire *acquire, void *lock, const Patience *patience)
{
    Visit visit = {.thread = thread};
    int saved_errno = errno;
    /* After a time-out at the turnstile, glibc still has its say: the lock may be free by now. */
    turnstile_pass(&visit, lock, patience);
    int result = begin_visit(&visit);
    if (!result) {
        result = acquire(lock, patience);
        visit.keeps_lease = !result || result == EOWNERDEAD;
    }
    end_visit(&visit);
    errno = saved_errno;
    return result;
}

static int release_disguised(Thread *thread, int (*release)(void *), void *lock)
{
    Visit visit = {.thread = thread};
    begin_visit(&visit);
    int result = release(lock);
    end_visit(&visit);
    if (!result)
        syscall(CALL_RETURN_ID);
    return result;
}

static int acquire_mutex(void *mutex, const Patience *patience)
{
    if (patience->only_try)
        return NEXT(pthread_mutex_trylock)(mutex);
    return patience->until ? NEXT(pthread_mutex_clocklock)(mutex, patience->clock, patience->until)
                           : NEXT(pthread_mutex_lock)(mutex);
}

static int release_mutex(void *mutex)
{
    return NEXT(pthread_mutex_unlock)(mutex);
}

int shared_mutex_lock(pthread_mutex_t *mutex, Patience patience)
{
    Thread *thread = thread_for_mutex(mutex);
    return thread ? acquire_disguised(thread, acquire_mutex, mutex, &patience)
                  : acquire_mutex(mutex, &patience);
}

int shared_mutex_unlock(pthread_mutex_t *mutex)
{
    Thread *thread = thread_for_mutex(mutex);
    return thread && thread->shared_locks ? release_disguised(thread, release_mutex, mutex)
                                          : release_mutex(mutex);
}

int shared_mutex_use(pthread_mutex_t *mutex, int (*use)(void *), void *arg)
{
    Visit visit = {.thread = thread_for_mutex(mutex)};
    int result;
    if (!visit.thread || !visit.thread->shared_locks)
        return use(arg);
    begin_visit(&visit);
    pthread_cleanup_push(end_visit, &visit);
    result = use(arg);
    pthread_cleanup_pop(true);
    return result;
}

static int acquire_writing(void *lock, const Patience *patience)
{
    if (patience->only_try)
        return NEXT(pthread_rwlock_trywrlock)(lock);
    return patience->until
               ? NEXT(pthread_rwlock_clockwrlock)(lock, patience->clock, patience->until)
               : NEXT(pthread_rwlock_wrlock)(lock);
}

static int release_rwlock(void *lock)
{
    return NEXT(pthread_rwlock_unlock)(lock);
}

int shared_rwlock_write(pthread_rwlock_t *lock, Patience patience)
{
    Thread *thread = thread_to_disguise(lock);
    return thread ? acquire_disguised(thread, acquire_writing, lock, &patience)
                  : acquire_writing(lock, &patience);
}

bool shared_rwlock_is_mine(const pthread_rwlock_t *lock)
{
    Thread *thread = thread_to_disguise(lock);
    return thread && thread->shared_locks &&
           lock->__data.__cur_writer == PEEK(PEEK(thread->g.home)->tid);
}

int shared_rwlock_unlock(pthread_rwlock_t *lock)
{
    return shared_rwlock_is_mine(lock) ? release_disguised(thread_current(), release_rwlock, lock)
                                       : release_rwlock(lock);
}
