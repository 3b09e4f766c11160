#include "shim/calls/futex/turnstile.h"

#include <linux/futex.h>

#include "shim/calls/futex/futex.h"
#include "shim/calls/futex/robust.h"
#include "shim/calls/futex/table.h"
#include "shim/core/signal/state.h"

enum { TURNSTILE_BITS = 7 };

/* Each holds the address of the lock that it serves, while a Thread is in it. */
static PER_RUN _Atomic uintptr_t turnstiles[1 << TURNSTILE_BITS];

/* The lock's second word, which is no futex. */
static uintptr_t queue_of(uintptr_t lock)
{
    return lock + sizeof(uint32_t);
}

static long await_turn(Thread *thread, _Atomic uintptr_t *turnstile, uintptr_t lock,
                       Deadline deadline)
{
    FutexWait *wait = &futex_of(thread)->wait;
    Bucket *bucket = bucket_lock(queue_of(lock));
    bool is_taken = *turnstile == lock;
    wait->bitset = FUTEX_BITSET_MATCH_ANY;
    if (is_taken)
        bucket_add(bucket, queue_of(lock), wait, thread);
    lock_drop(&bucket->lock);
    return is_taken ? futex_await(thread, deadline) : 0;
}

long sys_enter_turnstile(Call *call)
{
    uintptr_t lock = call->arg[0];
    size_t index = hash_bits(lock, TURNSTILE_BITS);
    Deadline deadline = {(clockid_t)call->arg[1], FOREVER};
    if (call->arg[2] && ((deadline.clock != CLOCK_REALTIME && deadline.clock != CLOCK_MONOTONIC) ||
                         timespec_read(call->arg[2], &deadline.at)))
        return 0;
    for (uintptr_t served;
         !atomic_compare_exchange_strong(&turnstiles[index], &(uintptr_t){0}, lock);) {
        if ((served = turnstiles[index]) && served != lock) {
            futex_wake_private(queue_of(lock), 1); /* Those behind must go without, too. */
            return 0;
        }
        long error = await_turn(call->thread, &turnstiles[index], lock, deadline);
        if (error)
            return error == -EINTR ? RESTART_ALWAYS : 0;
    }
    robust_of(call->thread)->turnstile = (uint8_t)(index + 1);
    return 0;
}

bool turnstile_is_held(Thread *thread)
{
    return robust_of(thread)->turnstile;
}

void turnstile_leave(Thread *thread)
{
    if (LIKELY(!turnstile_is_held(thread)))
        return;
    uintptr_t lock = atomic_exchange(&turnstiles[robust_of(thread)->turnstile - 1], 0);
    robust_of(thread)->turnstile = 0;
    futex_wake_private(queue_of(lock), 1);
}

long sys_leave_turnstile(Call *call)
{
    turnstile_leave(call->thread);
    return 0;
}
