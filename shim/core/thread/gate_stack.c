/* A Thread lends the gate its own stack, which costs no memory and lets a profiler that copies one
 * stack see the callers. A call from anywhere else, or from near the guard, traps, and the Thread
 * then gets a gate stack for the rest of its life. So does one that switches contexts with libc,
 * whose coroutines may lie within its own stack. */
#include "shim/core/thread/gate_stack.h"

#include <gnu/lib-names.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "shim/base/libc.h"
#include "shim/base/pool.h"
#include "shim/base/symbols.h"
#include "shim/core/thread/binding.h"

enum { STACK_SIZE = 2 * ARCH_PAGE, CHUNK_SIZE = 32 * STACK_SIZE, WARM_MAX = 64 };
enum { FIRST_STACK_MAX = 8 << 20, FIRST_STACK_MARGIN = 16 * ARCH_PAGE };

/* An unused stack. It lies elsewhere, so that the stack's memory can go. */
typedef struct Spare {
    struct Spare *next;
    char *top;
} Spare;

static PER_RUN struct {
    Code switchers[2];
    Lock lock;
    Pool pool;
    Spare *spares;
    _Atomic size_t spare_count;
    char *fresh, *fresh_end;
} stacks;

static char *take(void)
{
    Spare *spare = stacks.spares;
    if (spare) {
        char *top = spare->top;
        stacks.spares = spare->next;
        stacks.spare_count--;
        pool_give(&stacks.pool, spare);
        return top;
    }
    if (stacks.fresh == stacks.fresh_end) {
        char *chunk = run_pages_map(CHUNK_SIZE);
        if (!chunk)
            return NULL;
        stacks.fresh = chunk;
        stacks.fresh_end = chunk + CHUNK_SIZE;
    }
    return stacks.fresh += STACK_SIZE;
}

/* If memory is short, the Thread's calls go on trapping, which needs no stack. */
static COLD void provide(Context *context)
{
    if (!ARCH_HAS_GATE_STACK || arch_gate_stack(context))
        return;
    arch_lend_stack(context, 0, 0);
    lock_take(&stacks.lock);
    char *top = take();
    lock_drop(&stacks.lock);
    if (top)
        arch_set_gate_stack(context, top);
}

void gate_stack_prepare(Thread *thread, uintptr_t sp, size_t room)
{
    Context *context = g_context(thread_g(thread));
    arch_lend_stack(context, sp - room, sp);
    if (UNLIKELY(!arch_gate_has_stack(context, sp)))
        provide(context);
}

/* The kernel puts the program's name at the very start of the first stack. */
void gate_stack_adopt_first(Thread *thread)
{
    static const char *const switchers[] = {"swapcontext", "setcontext"};
    for (size_t i = 0; i < COUNT_OF(switchers); i++)
        eh_frame_find(&libc_code()->unwind, symbol_find(LIBC_SO, switchers[i]),
                      &stacks.switchers[i]);
    struct rlimit limit = {0};
    SYS(prlimit64, 0, RLIMIT_STACK, NULL, &limit);
    size_t size = limit.rlim_cur < FIRST_STACK_MAX ? limit.rlim_cur : FIRST_STACK_MAX;
    uintptr_t start = getauxval(AT_EXECFN) & -16UL;
    gate_stack_prepare(thread, start, size > FIRST_STACK_MARGIN ? size - FIRST_STACK_MARGIN : 0);
}

void gate_stack_provide(Thread *thread)
{
    provide(g_context(thread_g(thread)));
}

void gate_stack_note_trap(Thread *thread, uintptr_t sp)
{
    Context *context = g_context(thread_g(thread));
    if (UNLIKELY(!arch_gate_has_stack(context, sp)))
        provide(context);
}

void gate_stack_note_mask(Thread *thread, uintptr_t pc)
{
    for (const Code *code = stacks.switchers; code < stacks.switchers + COUNT_OF(stacks.switchers);
         code++)
        if (UNLIKELY(pc > (uintptr_t)code->start && pc < (uintptr_t)code->end))
            provide(g_context(thread_g(thread)));
}

bool gate_stack_withdraw(Thread *thread, uintptr_t start, size_t size, uintptr_t sp)
{
    Context *context = g_context(thread_g(thread));
    uintptr_t end = (start + size + ARCH_PAGE - 1) & -(uintptr_t)ARCH_PAGE;
    if (arch_gate_stack(context))
        return false;
    arch_withdraw_stack(context, start, end);
    return start < sp && !arch_gate_has_stack(context, sp);
}

void gate_stack_release(Thread *thread)
{
    char *top = arch_gate_stack(g_context(thread_g(thread)));
    if (LIKELY(!top))
        return;
    if (PEEK(stacks.spare_count) >= WARM_MAX && !(thread_bound(thread) & BOUND_FILTER))
        SYS(madvise, top - STACK_SIZE, STACK_SIZE, MADV_DONTNEED);
    Spare *spare = pool_take(&stacks.pool, sizeof *spare);
    if (!spare)
        return;
    lock_take(&stacks.lock);
    *spare = (Spare){stacks.spares, top};
    stacks.spares = spare;
    stacks.spare_count++;
    lock_drop(&stacks.lock);
}
