#include "shim/entry/gate/clone.h"

#include "shim/calls/memory/stacks.h"
#include "shim/calls/threads/make.h"
#include "shim/calls/threads/scheduling.h"
#include "shim/core/thread/binding.h"
#include "shim/entry/gate/fork.h"
#include "shim/entry/gate/watcher.h"

/* The size that glibc gives includes the guard, so it becomes the room that is known to be there.
 */
static long make_thread(Call *call, struct clone_args *args)
{
    /* Only a whole Frame passes every register on to the child. */
    if (UNLIKELY(arch_context()->keeps_all) || !scheduling_refresh(call))
        return NEEDS_BORROWED_STACK;
    uintptr_t sp = args->stack + args->stack_size;
    args->stack_size =
        args->flags & CLONE_SETTLS ? stacks_note_clone(call->thread, args->tls, sp) : 0;
    args->stack = sp - args->stack_size;
    long tid = thread_make(call, args);
    if (UNLIKELY(thread_bound(call->thread) & BOUND_WATCHED) && tid > 0 &&
        thread_bound(call->thread) & BOUND_FILTER)
        watcher_start((int)tid);
    return tid;
}

long sys_clone(Call *call)
{
    struct clone_args args;
    args.flags = (uint32_t)call->arg[0];
    args.stack = call->arg[1];
    args.stack_size = 0;
    args.parent_tid = call->arg[2];
    args.child_tid = call->arg[ARCH_CLONE_CHILD_TID];
    args.tls = call->arg[ARCH_CLONE_TLS];
    if (args.flags & CLONE_THREAD)
        return make_thread(call, &args);
    call->arg[1] = 0;
    return fork_process(call, args.flags, args.stack);
}

long sys_clone3(Call *call)
{
    struct clone_args args;
    size_t size = call->arg[1];
    if (size < CLONE_ARGS_SIZE_VER0 || size > ARCH_PAGE)
        return size > ARCH_PAGE ? -E2BIG : -EINVAL;
    size = size < sizeof args ? size : sizeof args;
    if (arch_copy(&args, (const void *)call->arg[0], size))
        return -EFAULT;
    if (!args.stack != !args.stack_size || (args.flags & CLONE_THREAD && args.exit_signal))
        return -EINVAL;
    if (args.flags & CLONE_THREAD)
        return make_thread(call, &args);
    uintptr_t sp = args.stack + args.stack_size;
    args.stack = args.stack_size = 0;
    call->arg[0] = (long)&args;
    call->arg[1] = (long)size;
    return fork_process(call, args.flags, sp);
}
