/* Only a futex that another process could wait on goes to the kernel. The private flag cannot
 * decide that: pthread_join and robust mutexes leave it out. */
#include "shim/calls/futex/futex.h"

#include <linux/futex.h>

#include "shim/base/shared_maps.h"
#include "shim/calls/futex/outsiders.h"
#include "shim/calls/futex/pi.h"
#include "shim/core/call/bound_call.h"
#include "shim/core/call/real.h"
#include "shim/core/signal/process.h"
#include "shim/core/signal/state.h"
#include "shim/core/thread/binding.h"

enum { KNOWN_OPERATIONS = 15 }; /* The bits that they take. */

/* Not FUTEX_CMD_MASK, which in newer headers hides flags that weft knows nothing of. */
enum { KNOWN_FLAGS = FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME };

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
                 Deadline deadline, bool is_plain)
{
    FutexWait *own = &futex_of(thread)->wait;
    Bucket *bucket = bucket_lock(key);
    POKE(own->key, key); /* So that a search in outsiders.c waits for the outcome. */
    long error = compare(key, expected);
    bool is_too_late = is_plain && outsiders_are_admitted();
    own->bitset = bitset;
    own->expected = expected;
    if (error || is_too_late)
        POKE(own->key, 0);
    else
        bucket_add(bucket, key, own, thread);
    lock_drop(&bucket->lock);
    chaos_window();
    if (UNLIKELY(is_too_late))
        return error;
    if (!error)
        error = futex_await(thread, deadline);
    else
        sched_note_race();
    return error;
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
    count += outsiders_wake(key, most - count, bitset);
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
    long wanted = (long)most_woken + most_moved;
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
    /* Those in the kernel are woken in place of being moved. */
    long rest = nanos_min(wanted - count, INT32_MAX);
    return count < 0 ? count : count + outsiders_wake(from, (int)rest, FUTEX_BITSET_MATCH_ANY);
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

/* One of the two words may be shared, and then all of its waiters are in the kernel. */
static int wake_beyond_table(FutexKey key, int most)
{
    if (most > 0 && is_shared((long)key_word(key), !(key & KEY_NOT_PRIVATE)))
        return (int)nanos_max(0, SYS(futex, key_word(key), FUTEX_WAKE, most));
    return outsiders_wake(key, most, FUTEX_BITSET_MATCH_ANY);
}

static long wake_op(const Call *call, FutexKey first, FutexKey second)
{
    GList woken = {0};
    Bucket *a, *b;
    bucket_lock_two(first, second, &a, &b);
    long holds = apply(key_word(second), call->arg[5]);
    int most_a = holds >= 0 ? at_least_one(call->arg[2]) : 0;
    int most_b = holds > 0 ? at_least_one(call->arg[3]) : 0;
    int count_a = bucket_wake(a, first, most_a, FUTEX_BITSET_MATCH_ANY, &woken);
    int count_b = bucket_wake(b, second, most_b, FUTEX_BITSET_MATCH_ANY, &woken);
    bucket_unlock_two(a, b);
    g_ready_all(&woken);
    count_a += wake_beyond_table(first, most_a - count_a);
    count_b += wake_beyond_table(second, most_b - count_b);
    return holds < 0 ? holds : (long)count_a + count_b;
}

static long wait_requeue_pi(Call *call, FutexKey key, FutexKey lock, Deadline deadline)
{
    if (key == lock)
        return -EINVAL;
    long result = wait(call->thread, key, call->arg[2], FUTEX_BITSET_MATCH_ANY, deadline, false);
    if (result == -EINTR)
        return RESTART_ALWAYS;
    return result || futex_pi_is_owner(call->thread, lock) ? result : -EAGAIN;
}

static bool is_pi(int operation)
{
    return operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2 ||
           operation == FUTEX_UNLOCK_PI || operation == FUTEX_TRYLOCK_PI ||
           operation == FUTEX_WAIT_REQUEUE_PI;
}

static bool is_plain_wait(int operation)
{
    return operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET;
}

static bool has_timeout(int operation)
{
    return is_plain_wait(operation) || operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2 ||
           operation == FUTEX_WAIT_REQUEUE_PI;
}

/* A signal that another process sent before they met at a futex is due before the call returns. A
 * filtered Thread would have to ask sysmon, at every call. */
static long after_meeting(const Call *call, long result)
{
    if (!(thread_bound(call->thread) & BOUND_FILTER))
        process_route_arrivals();
    return result;
}

static COLD long in_kernel(Call *call, int operation)
{
    Thread *thread = call->thread;
    if (!is_pi(operation & KNOWN_OPERATIONS) || !home_of(thread_g(thread)))
        return after_meeting(call,
                             real_call_as(call, has_timeout(operation) ? CALL_BLOCKS : CALL_BRIEF));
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
        if (is_shared(call->arg[4], is_private) && count >= 0 && second_count >= 0) {
            count = (int)nanos_min((long)count + second_count, INT32_MAX);
            second_count = 0;
        }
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
    int operation = (int)call->arg[1] & ~KNOWN_FLAGS;
    bool is_private = call->arg[1] & FUTEX_PRIVATE_FLAG;
    FutexKey key = key_for(call->arg[0], is_private);
    Deadline deadline;
    long error = read_deadline(call, operation, &deadline);
    if (UNLIKELY(error || call->arg[0] % sizeof(uint32_t) || !is_user_address(call->arg[0])))
        return error ? error : real_call(call); /* The kernel knows which error is due. */
    uint32_t bitset = operation >= FUTEX_WAIT_BITSET ? call->arg[5] : FUTEX_BITSET_MATCH_ANY;
    if (operation == FUTEX_WAKE || operation == FUTEX_WAKE_BITSET)
        return bitset ? wake(key, at_least_one(call->arg[2]), bitset) : -EINVAL;
    if (!is_plain_wait(operation))
        return rare_operation(call, operation, is_private, deadline);
    error = bitset ? wait(call->thread, key, call->arg[2], bitset, deadline, true) : -EINVAL;
    return error == -EINTR && !call->arg[3] ? RESTART_IF_ALLOWED : error;
}

COLD long futex_serve_unknown(Call *call, FutexKey key, int operation, long most, uint32_t bitset)
{
    outsiders_enter();
    long result = real_call_as(call, has_timeout(operation) ? CALL_BLOCKS : CALL_MAY_BLOCK);
    outsiders_leave();
    if (result < 0 || is_plain_wait(operation) || !is_user_address((long)key))
        return result;
    if (operation == FUTEX_WAKE || operation == FUTEX_WAKE_BITSET)
        return result + wake(key, (int)(most - result), bitset);
    wake(key, INT32_MAX, FUTEX_BITSET_MATCH_ANY);
    return result;
}

/* The kernel knows no G's id, so it cannot release the lock. A wake-up on a spare word has it do
 * what the new flags ask for besides, such as clearing the robust list's pending entry. */
static COLD long unlock_pi_with_flags(Call *call, FutexKey key)
{
    uint64_t spare[2] = {0};
    long wake_up = (call->arg[1] & ~KNOWN_OPERATIONS) | FUTEX_WAKE;
    long error = SYS(futex, spare, wake_up, 1, NULL, spare + 1);
    if (!error)
        error = futex_pi_unlock(call->thread, key);
    return error ? error : SYS(futex, spare, wake_up, 1, NULL, call->arg[4]);
}

static COLD long with_unknown_bits(Call *call, FutexKey key, int known)
{
    if (known == FUTEX_UNLOCK_PI && call->arg[0] % sizeof(uint32_t) == 0)
        return unlock_pi_with_flags(call, key);
    return futex_serve_unknown(call, key, known, at_least_one(call->arg[2]),
                               known == FUTEX_WAKE ? FUTEX_BITSET_MATCH_ANY : call->arg[5]);
}

/* For a call whose first word is shared. Its second may have waiters in the table. */
static COLD long on_shared_word(Call *call, int operation)
{
    /* If the kernel refuses the first word or the flags, it does so before it changes anything. */
    if ((int)call->arg[1] == FUTEX_WAKE_OP && !shared_maps_has(call->arg[4]) &&
        !((call->arg[0] | call->arg[4]) % sizeof(uint32_t)) &&
        compare(key_for(call->arg[0], false), 0) != -EFAULT) {
        bool is_away = bind_step_away(call->thread);
        long result = wake_op(call, key_for(call->arg[0], false), key_for(call->arg[4], false));
        bind_step_back(is_away);
        return after_meeting(call, result);
    }
    if ((operation == FUTEX_REQUEUE || operation == FUTEX_CMP_REQUEUE) && (int)call->arg[3] > 0 &&
        !shared_maps_has(call->arg[4]))
        outsiders_enter_for_good();
    return in_kernel(call, operation);
}

long sys_futex(Call *call)
{
    int operation = (int)call->arg[1] & ~KNOWN_FLAGS;
    bool is_private = call->arg[1] & FUTEX_PRIVATE_FLAG;
    if (is_shared(call->arg[0], is_private))
        return on_shared_word(call, operation);
    if (outsiders_are_admitted() && is_plain_wait(operation))
        return in_kernel(call, operation);
    if (UNLIKELY((unsigned)operation > FUTEX_LOCK_PI2))
        return with_unknown_bits(call, key_for(call->arg[0], is_private),
                                 operation & KNOWN_OPERATIONS);
    bool is_away = bind_step_away(call->thread);
    long result = in_table(call);
    bind_step_back(is_away);
    return result;
}
