#include "shim/calls/futex/robust.h"

#include <linux/futex.h>

#include "shim/base/shared_maps.h"
#include "shim/base/user_memory.h"
#include "shim/calls/futex/futex.h"
#include "shim/calls/futex/pi.h"
#include "shim/core/call/bound_call.h"
#include "shim/core/call/real.h"

enum { ENTRY_IS_PI = 1 };

long sys_set_robust_list(Call *call)
{
    if (call->arg[1] != sizeof(struct robust_list_head))
        return -EINVAL;
    robust_of(call->thread)->list = (struct robust_list_head *)call->arg[0];
    robust_of(call->thread)->has_lasting_id = false;
    /* The first Thread's id is real, so the kernel can release its locks if the process dies. */
    return call->thread == thread_first ? bind_call_at_home(call) : 0;
}

long sys_get_robust_list(Call *call)
{
    const size_t size = sizeof(struct robust_list_head);
    int tid = (int)call->arg[0];
    Thread *thread = thread_lock_by_id(tid ? tid : PEEK(call->thread->tid));
    if (!thread)
        return real_call(call);
    void *head = robust_of(thread)->list;
    lock_drop(&thread->lock);
    return COPY_OUT(call->arg[2], size) || COPY_OUT(call->arg[1], head) ? -EFAULT : 0;
}

/* The kernel hands a shared priority-inheriting lock on only when its owner's thread ends. */
static void release(uintptr_t entry, long offset, int tid, bool is_pending)
{
    uint32_t *word = (uint32_t *)((entry & ~(uintptr_t)ENTRY_IS_PI) + offset), value, seen;
    if (entry & ENTRY_IS_PI && !shared_maps_has((uintptr_t)word)) {
        futex_pi_abandon((FutexKey)word | KEY_NOT_PRIVATE, tid);
        return;
    }
    if (arch_load32(word, &value))
        return;
    /* It had unlocked, but may not have woken the next waiter. */
    if (is_pending && !(value & FUTEX_TID_MASK) && !(entry & ENTRY_IS_PI))
        futex_wake_one((uintptr_t)word);
    do {
        seen = value;
        if ((int)(value & FUTEX_TID_MASK) != tid ||
            arch_cas32(word, &value, (value & FUTEX_WAITERS) | FUTEX_OWNER_DIED))
            return;
    } while (value != seen);
    if (value & FUTEX_WAITERS && !(entry & ENTRY_IS_PI))
        futex_wake_one((uintptr_t)word);
}

static bool is_left_to_kernel(Thread *thread, uintptr_t entry, long offset)
{
    return robust_of(thread)->real_id_holds && shared_maps_has(entry + offset);
}

void robust_release_all(Thread *thread)
{
    struct robust_list_head head;
    uintptr_t end = (uintptr_t)robust_of(thread)->list, link = end, next;
    int tid = PEEK(thread->tid);
    if (!end || COPY_IN(head, end))
        return;
    uintptr_t entry = (uintptr_t)head.list.next, pending = (uintptr_t)head.list_op_pending;
    for (int i = 0; i < ROBUST_LIST_LIMIT && (entry & ~(uintptr_t)ENTRY_IS_PI) != end; i++) {
        uintptr_t node = entry & ~(uintptr_t)ENTRY_IS_PI;
        /* Read first: the next owner will link the lock into its own list. */
        if (COPY_IN(next, node))
            break;
        if (is_left_to_kernel(thread, entry, head.futex_offset)) {
            link = node;
        } else {
            if (robust_of(thread)->real_id_holds)
                COPY_OUT(link, next);
            if (entry != pending)
                release(entry, head.futex_offset, tid, false);
        }
        entry = next;
    }
    if (pending)
        release(pending, head.futex_offset, tid, true);
}
