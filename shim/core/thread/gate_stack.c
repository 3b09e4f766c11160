/* A gate stack costs a page, a third more than a parked thread does without one. So only the first
 * Gs get one at once. A later G lets the gate use its own stack, and only while it is near the
 * start of that; a call from anywhere else traps, and earns it a gate stack. A G keeps that for
 * good. */
#include "shim/core/thread/gate_stack.h"

#include <sys/mman.h>

enum { EAGER_COUNT = 16, CHUNK_COUNT = 32, STACK_SIZE = 2 * ARCH_PAGE };
/* Stacks end at different places in their pages, so that they do not compete for cache sets. */
enum { COLORS = 12 };

/* The stack lies below it. */
typedef struct Top {
    _Alignas(16) bool is_eager;
} Top;

static PER_RUN struct {
    Lock lock;
    _Atomic size_t count;
    char *chunk;
} stacks;

static void provide(Context *context)
{
    lock_take(&stacks.lock);
    size_t index = PEEK(stacks.count), place = index % CHUNK_COUNT;
    if (!place)
        stacks.chunk = pages_map((size_t)CHUNK_COUNT * STACK_SIZE);
    char *end = stacks.chunk ? stacks.chunk + (place + 1) * STACK_SIZE : NULL;
    POKE(stacks.count, index + (end != NULL));
    lock_drop(&stacks.lock);
    if (!end)
        return; /* Its calls trap, which needs no stack. */
    Top *top = (Top *)(end - index % COLORS * ARCH_CACHE_LINE) - 1;
    top->is_eager = index < EAGER_COUNT;
    arch_set_gate_stack(context, top);
}

void gate_stack_prepare(Thread *thread, uintptr_t sp, size_t room)
{
    Context *context = g_context(thread_g(thread));
    if (!ARCH_HAS_GATE_STACK || arch_gate_stack(context))
        return;
    bool can_lend = PEEK(stacks.count) >= EAGER_COUNT && room >= ARCH_LENT_STACK;
    arch_lend_stack(context, can_lend ? sp : 0);
    if (!can_lend)
        provide(context);
}

void gate_stack_note_trap(Thread *thread, uintptr_t sp)
{
    Context *context = g_context(thread_g(thread));
    if (UNLIKELY(!arch_gate_has_stack(context, sp)))
        provide(context);
}

void gate_stack_release(Thread *thread)
{
    Top *top = arch_gate_stack(g_context(thread_g(thread)));
    if (UNLIKELY(top && !top->is_eager))
        SYS(madvise, ((uintptr_t)top | (ARCH_PAGE - 1)) + 1 - STACK_SIZE, STACK_SIZE,
            MADV_DONTNEED);
}
