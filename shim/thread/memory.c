/* A range leaves the list of shared mappings before the kernel frees it and joins after the kernel
 * has made it, so another thread's mapping at the same place is never misfiled. */
#include "shim/thread/memory.h"

#include <sys/mman.h>
#include <sys/shm.h>

#include "shim/port.h"
#include "shim/sync/shared_maps.h"
#include "shim/thread/stacks.h"

/* Pooled stacks count against RLIMIT_AS, where natively they would be gone. */
static long map_or_make_room(Call *call)
{
    long result = real_call(call);
    if (result != -ENOMEM)
        return result;
    stacks_trim(true);
    return real_call(call);
}

static long map(Call *call)
{
    long result;
    if (stacks_map(call, &result))
        return result;
    result = map_or_make_room(call);
    if (!is_error(result))
        shared_maps_set(result, call->arg[1], (call->arg[3] & MAP_SHARED) != 0);
    return result;
}

long sys_mmap(Call *call)
{
    return port_change_memory(call, map);
}

static long unmap(Call *call)
{
    if (stacks_unmap(call))
        return 0;
    if (call->arg[0] % arch_page_size() == 0)
        shared_maps_set(call->arg[0], call->arg[1], false);
    long result = real_try(call->thread, call->number, call->arg);
    /* Splitting merged stacks can need more mappings than the limit. The memory can still go. */
    if (result == -ENOMEM)
        TRY(call->thread, madvise, call->arg[0], call->arg[1], MADV_DONTNEED);
    return result;
}

long sys_munmap(Call *call)
{
    return port_change_memory(call, unmap);
}

static long remap(Call *call)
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

long sys_mremap(Call *call)
{
    return port_change_memory(call, remap);
}

static long protect(Call *call)
{
    long result;
    return stacks_protect(call, &result) ? result : real_call(call);
}

long sys_mprotect(Call *call)
{
    return port_change_memory(call, protect);
}

long sys_pkey_mprotect(Call *call)
{
    return port_change_memory(call, real_call);
}

static long advise(Call *call)
{
    return stacks_can_skip_advice(call) ? 0 : real_call(call);
}

long sys_madvise(Call *call)
{
    return port_change_memory(call, advise);
}

long sys_shmat(Call *call)
{
    struct shmid_ds segment = {.shm_segsz = 0};
    long result = real_call(call);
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
