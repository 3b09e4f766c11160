#include "shim/signal/altstack.h"

bool altstack_holds(const Thread *thread, uintptr_t sp)
{
    const stack_t *stack = &thread->altstack;
    return !(stack->ss_flags & ALTSTACK_AUTODISARM) &&
           sp - (uintptr_t)stack->ss_sp - 1 < stack->ss_size;
}

long altstack_set(Thread *thread, stack_t stack, uintptr_t sp)
{
    int mode = stack.ss_flags & ~ALTSTACK_AUTODISARM;
    if (altstack_holds(thread, sp))
        return -EPERM;
    if (mode && mode != SS_DISABLE && mode != SS_ONSTACK)
        return -EINVAL;
    if (mode == SS_DISABLE)
        stack = (stack_t){.ss_flags = stack.ss_flags};
    else if (stack.ss_size < ARCH_ALTSTACK_MIN)
        return -ENOMEM;
    thread->altstack = stack;
    return 0;
}

void altstack_note_position(Thread *thread, uintptr_t sp)
{
    _Atomic uint32_t *attention = &thread->g.context.attention;
    if (altstack_holds(thread, sp) != !!(PEEK(*attention) & ATTENTION_SMALL_STACK))
        *attention ^= ATTENTION_SMALL_STACK;
}

long sys_sigaltstack(Call *call)
{
    Thread *thread = call->thread;
    uintptr_t sp = frame_sp(call->frame);
    stack_t old = thread->altstack, wanted;
    old.ss_flags &= ALTSTACK_AUTODISARM;
    old.ss_flags |= !old.ss_size ? SS_DISABLE : altstack_holds(thread, sp) ? SS_ONSTACK : 0;
    if (call->arg[0]) {
        long error = COPY_IN(wanted, call->arg[0]) ? -EFAULT : altstack_set(thread, wanted, sp);
        if (error)
            return error;
    }
    return call->arg[1] ? COPY_OUT(call->arg[1], old) : 0;
}
