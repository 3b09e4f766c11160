#include "shim/core/signal/altstack.h"

#include "shim/core/signal/state.h"

bool altstack_holds(Thread *thread, uintptr_t sp)
{
    const stack_t *stack = &signals_of(thread)->altstack;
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
    signals_of(thread)->altstack = stack;
    return 0;
}

void altstack_note_position(Thread *thread, uintptr_t sp)
{
    _Atomic uint32_t *attention = thread_attention(thread);
    bool must_trap = altstack_holds(thread, sp) && !arch_gate_stack(g_context(thread_g(thread)));
    if (must_trap != !!(PEEK(*attention) & ATTENTION_SMALL_STACK))
        *attention ^= ATTENTION_SMALL_STACK;
}
