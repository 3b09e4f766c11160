/* glibc spends a dozen atomic operations on a wait and its signal. Here a waiter joins the futex
 * table before it unlocks the mutex, so a signaller who has held the mutex since will find it
 * there. The pthread_cond_t itself is only read, so glibc still creates and destroys it, and a
 * forked child finds it with no waiters.
 */
#include "shim/calls/futex/condition.h"

#include <linux/futex.h>

#include "shim/calls/futex/futex.h"
#include "shim/calls/futex/plain_mutex.h"
#include "shim/core/call/wait.h"
#include "shim/core/signal/state.h"
#include "shim/core/thread/binding.h"

static void unlock_plain(pthread_mutex_t *mutex)
{
    mutex->__data.__owner = 0;
    if (!monopoly_swap(mutex_word(mutex), 1, 0) && atomic_exchange(mutex_word(mutex), 0) > 1)
        futex_wake_private((uintptr_t)mutex_word(mutex), 1);
}

/* The second argument asks only to join the queue. A restarted call goes on where it was. */
static inline long wait(Call *call)
{
    Waiter *waiter = (Waiter *)call->arg[0];
    if (waiter->stage == STAGE_NEW) {
        Bucket *bucket = bucket_lock((FutexKey)waiter->condition);
        waiter->wait.bitset = FUTEX_BITSET_MATCH_ANY;
        bucket_add(bucket, (FutexKey)waiter->condition, &waiter->wait, call->thread);
        lock_drop(&bucket->lock);
        waiter->stage = call->arg[1] ? STAGE_QUEUED : STAGE_UNLOCKED;
        if (call->arg[1])
            return 0;
        unlock_plain(waiter->mutex);
    }
    while (atomic_load(&waiter->wait.key)) {
        /* An exchange, so that glibc's relaxed load sees every request that this forgets. */
        if (UNLIKELY(futex_of(call->thread)->is_cancel_asked) &&
            atomic_exchange(&futex_of(call->thread)->is_cancel_asked, false))
            return CANCEL_WAS_ASKED;
        long error = thread_wait(call->thread, waiter->deadline);
        if (error == -EINTR)
            return RESTART_ALWAYS;
        if (error && futex_withdraw(&waiter->wait))
            waiter->stage = STAGE_TIMED_OUT;
    }
    return 0;
}

static inline long wake(Call *call)
{
    futex_wake_private(call->arg[0], (int)call->arg[1]);
    return 0;
}

/* A waiter that leaves without returning must not use up a signal. */
static inline long leave(Call *call)
{
    Waiter *waiter = (Waiter *)call->arg[0];
    if (waiter->stage != STAGE_TIMED_OUT && !futex_withdraw(&waiter->wait))
        futex_wake_private((uintptr_t)waiter->condition, 1);
    return 0;
}

static inline long serve(Handler *handler, Call *call)
{
    bool is_away = bind_step_away(call->thread);
    long result = handler(call);
    bind_step_back(is_away);
    return result;
}

long sys_condition_wait(Call *call)
{
    return serve(wait, call);
}

long sys_condition_wake(Call *call)
{
    return serve(wake, call);
}

long sys_condition_leave(Call *call)
{
    return serve(leave, call);
}

long sys_note_cancel(Call *call)
{
    Thread *thread = thread_lock_by_id(thread_of_clock(call->thread, (clockid_t)call->arg[0]));
    if (thread) {
        futex_of(thread)->is_cancel_asked = true;
        g_wake(thread_g(thread));
        lock_drop(&thread->lock);
    }
    return 0;
}
