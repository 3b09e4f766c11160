/* Robust and priority-inheriting mutexes that other processes can see. The kernel itself reads the
 * owner's id in these, and knows no G's. So for the length of each call, glibc sees the id of the
 * Thread's home instead. The home carries its robust list, so the kernel releases the lock if the
 * process is killed.
 *
 * Contenders in one process take turns at a turnstile first, so that only one of them waits in the
 * kernel. */
#include "shim/entry/exports/shared_locks.h"

#include <linux/futex.h>
#include <pthread.h>
#include <unistd.h>

#include "shim/base/export.h"
#include "shim/base/shared_maps.h"
#include "shim/calls/futex/plain_mutex.h"
#include "shim/calls/futex/real_id.h"
#include "shim/calls/futex/table.h"
#include "shim/calls/futex/turnstile.h"
#include "shim/core/thread/binding.h"
#include "shim/entry/exports/cleanup.h"

/* One call on a shared lock. */
typedef struct LockCall {
    Thread *thread;
    int *libc_tid;
    int own_id; /* What the real id has replaced, or 0 if it has not. */
    bool keeps_real_id;
    struct _pthread_cleanup_buffer cleanup;
} LockCall;

/* Whether glibc keeps the id where it had it stored. The first Thread's is real already. */
static bool has_id_in_libc(Thread *thread)
{
    const int *word = thread->libc_tid;
    return word && (*word == thread->id || real_id_is_held(thread));
}

static Thread *thread_for_mutex(const pthread_mutex_t *mutex)
{
    int kind = mutex->__data.__kind;
    Thread *thread =
        kind & KIND_SHARED && kind & (KIND_ROBUST | KIND_PI) ? thread_if_active() : NULL;
    return thread && shared_maps_has((uintptr_t)mutex) && has_id_in_libc(thread) ? thread : NULL;
}

/* A holder may be locking again, and must not queue behind those who wait for it. One that is bound
 * would save nothing, and the kernel should see its priority. */
static bool should_queue(Thread *thread, pthread_mutex_t *mutex, const Patience *patience)
{
    return !patience->only_try && PEEK(*mutex_word(mutex)) & FUTEX_TID_MASK &&
           !real_id_is_held(thread) && !thread_bound(thread);
}

static void end_call(void *arg)
{
    LockCall *call = arg;
    if (thread_if_active() != call->thread)
        return; /* A handler has forked, and this is the child. */
    if (call->own_id)
        *call->libc_tid = call->own_id;
    if (call->own_id && !call->keeps_real_id)
        real_id_drop(call->thread);
    if (turnstile_is_held(call->thread))
        syscall(CALL_LEAVE_TURNSTILE);
}

static int take_real_id(LockCall *call)
{
    int id = (call->libc_tid = call->thread->libc_tid) ? real_id_hold(call->thread) : -1;
    if (id <= 0)
        return EAGAIN;
    call->own_id = *call->libc_tid;
    *call->libc_tid = id;
    return 0;
}

static int acquire(pthread_mutex_t *mutex, const Patience *patience)
{
    if (patience->only_try)
        return NEXT(pthread_mutex_trylock)(mutex);
    return patience->until ? NEXT(pthread_mutex_clocklock)(mutex, patience->clock, patience->until)
                           : NEXT(pthread_mutex_lock)(mutex);
}

/* An owner inherits only on its home, and may be too starved to get there once it is waited for.
 * Another process may have priorities that this one cannot see. */
static void prepare_to_inherit(const pthread_mutex_t *mutex)
{
    Thread *thread = mutex->__data.__kind & KIND_PI ? thread_if_active() : NULL;
    if (thread && !futex_of(thread)->uses_pi_mutexes)
        futex_of(thread)->uses_pi_mutexes = true;
    if (thread && !thread_bound(thread) &&
        (bind_has_priorities() ||
         (mutex->__data.__kind & KIND_SHARED && shared_maps_has((uintptr_t)mutex))))
        syscall(CALL_PREPARE_TO_INHERIT);
}

int shared_mutex_lock(pthread_mutex_t *mutex, Patience patience)
{
    LockCall call = {.thread = thread_for_mutex(mutex)};
    if (!call.thread) {
        prepare_to_inherit(mutex);
        return acquire(mutex, &patience);
    }
    int saved_errno = errno;
    cleanup_push(&call.cleanup, end_call, &call);
    /* After a time-out at the turnstile, glibc still has its say: the lock may be free by now. */
    if (should_queue(call.thread, mutex, &patience))
        syscall(CALL_ENTER_TURNSTILE, mutex, patience.clock, patience.until);
    prepare_to_inherit(mutex);
    int result = take_real_id(&call);
    if (!result) {
        result = acquire(mutex, &patience);
        call.keeps_real_id = !result || result == EOWNERDEAD;
    }
    cleanup_pop(&call.cleanup, true);
    errno = saved_errno;
    return result;
}

/* A lock that was taken without passing an export bears the Thread's own id. */
static Thread *holder_under_real_id(const pthread_mutex_t *mutex)
{
    Thread *thread = thread_for_mutex(mutex);
    return thread && real_id_is_held(thread) &&
                   (mutex->__data.__lock & FUTEX_TID_MASK) != thread->id
               ? thread
               : NULL;
}

int shared_mutex_unlock(pthread_mutex_t *mutex)
{
    LockCall call = {.thread = holder_under_real_id(mutex)};
    if (!call.thread)
        return NEXT(pthread_mutex_unlock)(mutex);
    take_real_id(&call);
    int result = NEXT(pthread_mutex_unlock)(mutex);
    end_call(&call);
    if (!result)
        real_id_drop(call.thread);
    return result;
}

int shared_mutex_use(pthread_mutex_t *mutex, int (*use)(void *), void *arg)
{
    LockCall call = {.thread = holder_under_real_id(mutex)};
    if (!call.thread)
        return use(arg);
    cleanup_push(&call.cleanup, end_call, &call);
    take_real_id(&call);
    int result = use(arg);
    cleanup_pop(&call.cleanup, true);
    return result;
}
