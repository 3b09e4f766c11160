/* Only a futex that another process could wait on goes to the kernel. The private flag cannot
 * decide that: pthread_join and robust mutexes leave it out. */
#include "shim/calls/futex/futex.h"

#include <linux/futex.h>

#include "shim/base/shared_maps.h"
#include "shim/base/user_memory.h"
#include "shim/calls/futex/pi.h"
#include "shim/core/call/bound_call.h"
#include "shim/core/call/real.h"
#include "shim/core/signal/state.h"
#include "shim/core/thread/binding.h"

enum { FUTEX2_SIZE_32 = 2, FUTEX2_PRIVATE_FLAG = 128 };

static bool is_shared(long address, bool is_private)
{
    return !is_private && shared_maps_has(address);
}

static bool is_user_address(long address)
{
    return (uintptr_t)address - 1 < ARCH_USER_END;
}

/* Returns 0 if the word holds `expected`. */
static long compare(FutexKey key, uint32_t expected)
{
    uint32_t value;
    return arch_load32(key_word(key), &value) ? -EFAULT : value == expected ? 0 : -EAGAIN;
}

static long wait(Thread *thread, FutexKey key, uint32_t expected, uint32_t bitset,
                 Deadline deadline)
{
    Bucket *bucket = bucket_lock(key);
    long error = compare(key, expected);
    if (!error) {
        futex_of(thread)->wait.bitset = bitset;
        bucket_add(bucket, key, &futex_of(thread)->wait, thread);
    }
    lock_drop(&bucket->lock);
    chaos_window();
    if (!error)
        error = futex_await(thread, deadline);
    else
        sched_note_race();
    return error == -EINTR && deadline.at == FOREVER ? RESTART_IF_ALLOWED : error;
}

/* As in the kernel, a count below 1 wakes one. */
static int at_least_one(long count)
{
    return (int)count < 1 ? 1 : (int)count;
}

static long wake(FutexKey key, int most, uint32_t bitset)
{
    GList woken = {0};
    Bucket *bucket = bucket_lock(key);
    int count = bucket->keys ? bucket_wake(bucket, key, most, bitset, &woken) : 0;
    lock_drop(&bucket->lock);
    g_ready_all(&woken);
    if (UNLIKELY(key & KEY_NOT_PRIVATE) && !count && compare(key, 0) == -EFAULT)
        return -EFAULT;
    return count;
}

void futex_wake_private(uintptr_t address, int most)
{
    wake(key_for((long)address, true), most, FUTEX_BITSET_MATCH_ANY);
}

void futex_wake_one(uintptr_t address)
{
    if (shared_maps_has(address))
        SYS(futex, address, FUTEX_WAKE, 1);
    else
        wake(key_for((long)address, false), 1, FUTEX_BITSET_MATCH_ANY);
}

static long requeue(FutexKey from, FutexKey to, int most_woken, int most_moved,
                    const uint32_t *expected)
{
    GList woken = {0};
    Bucket *source, *target;
    if (most_woken < 0 || most_moved < 0)
        return -EINVAL;
    bucket_lock_two(from, to, &source, &target);
    long count = expected ? compare(from, *expected) : 0;
    if (!count) {
        count = bucket_wake(source, from, most_woken, FUTEX_BITSET_MATCH_ANY, &woken);
        FutexWait *each = bucket_first(source, from), *last = each ? each->previous : NULL;
        for (; each && most_moved-- > 0; count++) {
            FutexWait *next = each == last ? NULL : each->next;
            bucket_move(source, each, target, to);
            each = next;
        }
    }
    bucket_unlock_two(source, target);
    g_ready_all(&woken);
    return count;
}

static int32_t twelve_bits(uint32_t encoded, int shift)
{
    return (int32_t)(encoded << (20 - shift)) >> 20;
}

/* Returns whether the old value meets the condition, or minus an error. */
static long apply(uint32_t *word, uint32_t encoded)
{
    uint32_t operation = encoded >> 28 & 7, condition = encoded >> 24 & 15, old = 0, seen;
    uint32_t operand = twelve_bits(encoded, 12);
    if (encoded >> 28 & FUTEX_OP_OPARG_SHIFT)
        operand = 1U << (operand & 31);
    if (operation > FUTEX_OP_XOR)
        return -ENOSYS;
    do {
        const uint32_t results[] = {operand, old + operand, old | operand, old & ~operand,
                                    old ^ operand};
        seen = old;
        if (arch_cas32(word, &old, results[operation]))
            return -EFAULT;
    } while (old != seen);
    int32_t a = (int32_t)old, b = twelve_bits(encoded, 0);
    const bool outcomes[] = {(a == b), (a != b), (a < b), (a <= b), (a > b), (a >= b)};
    return condition < COUNT_OF(outcomes) ? outcomes[condition] : -ENOSYS;
}

static long wake_op(const Call *call, FutexKey first, FutexKey second)
{
    GList woken = {0};
    Bucket *a, *b;
    bucket_lock_two(first, second, &a, &b);
    long holds = apply(key_word(second), call->arg[5]), count = holds < 0 ? holds : 0;
    if (holds >= 0)
        count += bucket_wake(a, first, at_least_one(call->arg[2]), FUTEX_BITSET_MATCH_ANY, &woken);
    if (holds > 0)
        count += bucket_wake(b, second, at_least_one(call->arg[3]), FUTEX_BITSET_MATCH_ANY, &woken);
    bucket_unlock_two(a, b);
    g_ready_all(&woken);
    return count;
}

static long wait_requeue_pi(Call *call, FutexKey key, FutexKey lock, Deadline deadline)
{
    if (key == lock)
        return -EINVAL;
    long result = wait(call->thread, key, call->arg[2], FUTEX_BITSET_MATCH_ANY, deadline);
    if (result == -EINTR || result == RESTART_IF_ALLOWED)
        return RESTART_ALWAYS;
    return result || futex_pi_is_owner(call->thread, lock) ? result : -EAGAIN;
}

static bool is_pi(int operation)
{
    return operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2 ||
           operation == FUTEX_UNLOCK_PI || operation == FUTEX_TRYLOCK_PI ||
           operation == FUTEX_WAIT_REQUEUE_PI;
}

static bool has_timeout(int operation)
{
    return operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET ||
           operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2 ||
           operation == FUTEX_WAIT_REQUEUE_PI;
}

static COLD long in_kernel(Call *call, int operation)
{
    Thread *thread = call->thread;
    if (!is_pi(operation) || !home_of(thread_g(thread)))
        return real_call_as(call, has_timeout(operation) ? CALL_BLOCKS : CALL_BRIEF);
    /* The kernel takes the owner from the calling thread, whose id is the one in the word. */
    call->kind = CALL_BLOCKS;
    long result = bind_call_at_home(call);
    return result == RESTART_IF_ALLOWED ? RESTART_ALWAYS : result;
}

static long read_deadline(const Call *call, int operation, Deadline *deadline)
{
    bool is_realtime = call->arg[1] & FUTEX_CLOCK_REALTIME;
    *deadline = NO_DEADLINE;
    if (has_timeout(operation) && call->arg[3]) {
        long error = timespec_read(call->arg[3], &deadline->at);
        if (error)
            return error;
        if (operation == FUTEX_WAIT)
            *deadline = deadline_after(deadline->at);
        else if (is_realtime || operation == FUTEX_LOCK_PI)
            deadline->clock = CLOCK_REALTIME;
    }
    return is_realtime && (!has_timeout(operation) || operation == FUTEX_WAIT ||
                           operation == FUTEX_LOCK_PI)
               ? -ENOSYS
               : 0;
}

static __attribute__((noinline)) long rare_operation(Call *call, int operation, bool is_private,
                                                     Deadline deadline)
{
    FutexKey key = key_for(call->arg[0], is_private), second = key_for(call->arg[4], is_private);
    uint32_t expected = call->arg[5];
    int count = (int)call->arg[2], second_count = (int)call->arg[3];
    bool is_aligned = call->arg[4] % sizeof(uint32_t) == 0;
    if (is_aligned && call->arg[4] && !is_user_address(call->arg[4]) &&
        (operation == FUTEX_REQUEUE || operation == FUTEX_CMP_REQUEUE))
        return -EFAULT;
    switch (operation) {
    case FUTEX_LOCK_PI:
    case FUTEX_LOCK_PI2:
    case FUTEX_TRYLOCK_PI:
        return futex_pi_lock(call->thread, key, deadline, operation == FUTEX_TRYLOCK_PI);
    case FUTEX_UNLOCK_PI:
        return futex_pi_unlock(call->thread, key);
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE:
        /* A waiter cannot move into the kernel. Waking it early is allowed. */
        if (is_shared(call->arg[4], is_private))
            count = INT32_MAX;
        return is_aligned ? requeue(key, second, count, second_count,
                                    operation == FUTEX_REQUEUE ? NULL : &expected)
                          : -EINVAL;
    case FUTEX_WAKE_OP:
        return is_aligned ? wake_op(call, key, second) : -EINVAL;
    case FUTEX_WAIT_REQUEUE_PI:
        return is_aligned ? wait_requeue_pi(call, key, second, deadline) : -EINVAL;
    case FUTEX_CMP_REQUEUE_PI:
        return is_aligned && count == 1 && second_count >= 0 && key != second
                   ? futex_pi_requeue(key, expected, second, second_count)
                   : -EINVAL;
    default:
        return -ENOSYS;
    }
}

static inline long in_table(Call *call)
{
    int operation = (int)call->arg[1] & FUTEX_CMD_MASK;
    bool is_private = call->arg[1] & FUTEX_PRIVATE_FLAG;
    FutexKey key = key_for(call->arg[0], is_private);
    Deadline deadline;
    long error = read_deadline(call, operation, &deadline);
    if (UNLIKELY(error || call->arg[0] % sizeof(uint32_t) || !is_user_address(call->arg[0])))
        return error ? error : real_call(call); /* The kernel knows which error is due. */
    uint32_t bitset = operation >= FUTEX_WAIT_BITSET ? call->arg[5] : FUTEX_BITSET_MATCH_ANY;
    if (operation == FUTEX_WAKE || operation == FUTEX_WAKE_BITSET)
        return bitset ? wake(key, at_least_one(call->arg[2]), bitset) : -EINVAL;
    if (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET)
        return bitset ? wait(call->thread, key, call->arg[2], bitset, deadline) : -EINVAL;
    return rare_operation(call, operation, is_private, deadline);
}

long sys_futex(Call *call)
{
    if (is_shared(call->arg[0], call->arg[1] & FUTEX_PRIVATE_FLAG))
        return in_kernel(call, (int)call->arg[1] & FUTEX_CMD_MASK);
    bool is_away = bind_step_away(call->thread);
    long result = in_table(call);
    bind_step_back(is_away);
    return result;
}

/* The calls of Linux 6.7 are the old operations with their arguments rearranged. */
static long as_futex(Call *call, long flags, int operation, const long args[6])
{
    if ((flags & ~FUTEX2_PRIVATE_FLAG) != FUTEX2_SIZE_32)
        return -EINVAL;
    Call old = *call;
    old.number = SYS_futex;
    for (int i = 0; i < 6; i++)
        old.arg[i] = args[i];
    old.arg[1] = operation | (flags & FUTEX2_PRIVATE_FLAG);
    return sys_futex(&old);
}

/* futex_wake(word, bitset, count, flags) */
long sys_futex_wake(Call *call)
{
    const long *arg = call->arg;
    if (!(int)arg[2] || arg[1] >> 32)
        return real_call(call);
    return as_futex(call, (int)arg[3], FUTEX_WAKE_BITSET,
                    (long[]){arg[0], 0, arg[2], 0, 0, arg[1]});
}

/* futex_wait(word, expected, bitset, flags, deadline, clock) */
long sys_futex_wait(Call *call)
{
    const long *arg = call->arg;
    clockid_t clock = arg[4] ? (clockid_t)arg[5] : CLOCK_MONOTONIC;
    if ((arg[1] | arg[2]) >> 32 || (clock != CLOCK_MONOTONIC && clock != CLOCK_REALTIME))
        return -EINVAL;
    long result = as_futex(call, (int)arg[3],
                           FUTEX_WAIT_BITSET | (clock == CLOCK_REALTIME ? FUTEX_CLOCK_REALTIME : 0),
                           (long[]){arg[0], 0, arg[1], arg[4], 0, arg[2]});
    return result == -EINTR ? RESTART_IF_ALLOWED : result;
}

/* futex_requeue(pair, flags, woken, moved) */
long sys_futex_requeue(Call *call)
{
    struct futex_waitv pair[2];
    if (call->arg[1] || !call->arg[0])
        return -EINVAL;
    if (COPY_IN(pair, call->arg[0]))
        return -EFAULT;
    if (pair[0].flags != pair[1].flags || pair[0].val >> 32)
        return -EINVAL;
    return as_futex(call, pair[0].flags, FUTEX_CMP_REQUEUE,
                    (long[]){(long)pair[0].uaddr, 0, call->arg[2], call->arg[3],
                             (long)pair[1].uaddr, (long)pair[0].val});
}
