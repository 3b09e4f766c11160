#include "shim/calls/futex/waitv.h"

#include <linux/futex.h>

#include "shim/base/shared_maps.h"
#include "shim/calls/futex/outsiders.h"
#include "shim/core/call/real.h"
#include "shim/core/call/wait.h"
#include "shim/core/signal/state.h"
#include "shim/core/thread/binding.h"

typedef struct Vector {
    struct futex_waitv entries[FUTEX_WAITV_MAX];
    FutexWait waits[FUTEX_WAITV_MAX];
    unsigned count, shared_count, queued;
    bool is_unknown; /* It is in error, or from a newer kernel. */
} Vector;

static bool is_shared(const struct futex_waitv *entry)
{
    return !(entry->flags & FUTEX_PRIVATE_FLAG) && shared_maps_has(entry->uaddr);
}

static long compare(const struct futex_waitv *entry)
{
    uint32_t value;
    return arch_load32((uint32_t *)entry->uaddr, &value) ? -EFAULT
           : value == entry->val                         ? 0
                                                         : -EAGAIN;
}

static long enqueue(Vector *vector, Thread *thread)
{
    for (; vector->queued < vector->count; vector->queued++) {
        struct futex_waitv *entry = &vector->entries[vector->queued];
        FutexWait *wait = &vector->waits[vector->queued];
        FutexKey key = key_for((long)entry->uaddr, entry->flags & FUTEX_PRIVATE_FLAG);
        Bucket *bucket = bucket_lock(key);
        long error = compare(entry);
        wait->bitset = FUTEX_BITSET_MATCH_ANY;
        if (!error && outsiders_are_admitted())
            error = RESTART_ALWAYS;
        if (!error)
            bucket_add(bucket, key, wait, thread);
        lock_drop(&bucket->lock);
        if (error)
            return error;
    }
    return 0;
}

/* Returns the index of a futex that was woken, or minus an error. */
static long await_any(Vector *vector, Thread *thread, Deadline deadline)
{
    for (;;) {
        for (unsigned i = 0; i < vector->count; i++)
            if (!atomic_load(&vector->waits[i].key))
                return i;
        long error = thread_wait(thread, deadline);
        if (error)
            return error == -EINTR ? RESTART_IF_ALLOWED : error;
    }
}

static long read_vector(const Call *call, Vector *vector, Deadline *deadline)
{
    vector->count = call->arg[1];
    vector->shared_count = vector->queued = 0;
    vector->is_unknown = false;
    *deadline = (Deadline){call->arg[3] ? (clockid_t)call->arg[4] : CLOCK_MONOTONIC, FOREVER};
    if ((int)call->arg[2] || !call->arg[0] || !vector->count || vector->count > FUTEX_WAITV_MAX ||
        (deadline->clock != CLOCK_MONOTONIC && deadline->clock != CLOCK_REALTIME))
        return -EINVAL;
    if (arch_copy(vector->entries, (void *)call->arg[0], vector->count * sizeof *vector->entries))
        return -EFAULT;
    for (struct futex_waitv *entry = vector->entries; entry < vector->entries + vector->count;
         entry++) {
        vector->is_unknown |= (entry->flags & ~FUTEX_PRIVATE_FLAG) != FUTEX_32 ||
                              entry->__reserved || entry->uaddr % sizeof(uint32_t) ||
                              entry->val >> 32;
        vector->shared_count += is_shared(entry);
    }
    return call->arg[3] ? timespec_read(call->arg[3], &deadline->at) : 0;
}

static __attribute__((noinline)) long wait_on_vector(Call *call)
{
    Vector vector;
    Deadline deadline;
    long result = read_vector(call, &vector, &deadline);
    if (result)
        return result;
    if (vector.shared_count == vector.count)
        return real_call(call);
    if (vector.shared_count || vector.is_unknown || outsiders_are_admitted()) {
        outsiders_enter();
        result = real_call(call);
        outsiders_leave();
        return result;
    }
    bool is_away = bind_step_away(call->thread);
    if (!(result = enqueue(&vector, call->thread)))
        result = await_any(&vector, call->thread, deadline);
    for (unsigned i = 0; i < vector.queued; i++)
        if (!futex_withdraw(&vector.waits[i]))
            result = i;
    bind_step_back(is_away);
    return result;
}

long sys_futex_waitv(Call *call)
{
    return call_has_borrowed_stack(call) ? wait_on_vector(call) : NEEDS_BORROWED_STACK;
}
