/* A range leaves the list of shared mappings before the kernel frees it and joins after the kernel
 * has made it, so another thread's mapping at the same place is never misfiled. */
#include "shim/calls/memory/mappings.h"

#include <sys/mman.h>
#include <sys/shm.h>

#include "shim/base/shared_maps.h"
#include "shim/calls/memory/stacks.h"
#include "shim/core/call/real.h"
#include "shim/core/thread/gate_stack.h"

/* Pooled stacks count against RLIMIT_AS and RLIMIT_DATA, where natively they would be gone. */
static long map_or_make_room(Call *call)
{
    long result = real_call(call);
    if (result != -ENOMEM)
        return result;
    stacks_trim(true);
    return real_call(call);
}

/* For a call that leaves its mark on a range, which may be in the caller's own stack. Returns false
 * if the gate is running there. */
static bool note_change(const Call *call)
{
    stacks_note_change(call->arg[0], call->arg[1]);
    return !gate_stack_withdraw(call->thread, call->arg[0], call->arg[1], frame_sp(call->frame)) ||
           call_has_borrowed_stack(call);
}

long sys_change_range(Call *call)
{
    if (!note_change(call))
        return NEEDS_BORROWED_STACK;
    sched_note_shootdown();
    return map_or_make_room(call);
}

long sys_place_range(Call *call)
{
    stacks_note_change(call->arg[0], call->arg[1]);
    return real_call(call);
}

long sys_mmap(Call *call)
{
    long result;
    if (stacks_map(call, &result))
        return result;
    result = call->arg[3] & MAP_FIXED ? sys_change_range(call) : map_or_make_room(call);
    if (!is_error(result))
        shared_maps_set(result, call->arg[1], (call->arg[3] & MAP_SHARED) != 0);
    return result;
}

long sys_munmap(Call *call)
{
    if (stacks_unmap(call))
        return 0;
    if (call->arg[0] % arch_page_size() == 0)
        shared_maps_set(call->arg[0], call->arg[1], false);
    sched_note_shootdown();
    return real_try(call->thread, call->number, call->arg);
}

long sys_mremap(Call *call)
{
    bool is_shared = shared_maps_has(call->arg[0]);
    if (is_shared)
        shared_maps_set(call->arg[0], call->arg[1], false);
    long result = map_or_make_room(call);
    if (is_shared && (is_error(result) || call->arg[3] & MREMAP_DONTUNMAP))
        shared_maps_set(call->arg[0], call->arg[1], true);
    if (!is_error(result))
        shared_maps_set(result, call->arg[2], is_shared);
    return result;
}

long sys_mprotect(Call *call)
{
    long result;
    return stacks_protect(call, &result) ? result : sys_change_range(call);
}

long sys_madvise(Call *call)
{
    long result = 0;
    if (stacks_can_skip_advice(call) || stacks_advise(call, &result))
        return result;
    if ((int)call->arg[2] != MADV_DONTNEED && (int)call->arg[2] != MADV_FREE && !note_change(call))
        return NEEDS_BORROWED_STACK;
    sched_note_shootdown();
    return real_call(call);
}

long sys_shmat(Call *call)
{
    struct shmid_ds segment = {.shm_segsz = 0};
    long result = map_or_make_room(call);
    if (!is_error(result) && !SYS(shmctl, call->arg[0], IPC_STAT, &segment))
        shared_maps_set(result, segment.shm_segsz, true);
    return result;
}

long sys_shmdt(Call *call)
{
    size_t size = shared_maps_size_at(call->arg[0]);
    shared_maps_set(call->arg[0], size, false);
    long result = real_call(call);
    if (result)
        shared_maps_set(call->arg[0], size, true);
    return result;
}
