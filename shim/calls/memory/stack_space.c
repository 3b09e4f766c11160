/* A guard is a mapping with no access, as glibc makes it, because collectors and leak checkers read
 * whatever /proc/self/maps calls readable. That costs two mappings a stack. So beyond the threads
 * that the kernel could have run, stacks are packed: their guards are markers, and neighbours merge
 * into runs of one mapping each.
 *
 * Unmapping a stack inside a run makes two runs. Once there are many, it is left vacant instead:
 * mapped, without memory, and ready for reuse. A run never ends in a vacant stack. */
#include "shim/calls/memory/stack_space.h"

#include <sys/mman.h>

#include "shim/base/pool.h"
#include "shim/base/text.h"

enum { USUAL_MAP_LIMIT = 65530 };

static PER_RUN struct {
    Pool pool;
    long loose_max, runs_max;
    _Atomic long loose;
    _Atomic bool lacks_markers;

    Lock lock; /* Guards the rest, and the coming and going of packed stacks. */
    long runs;
    Stack *vacant;
} space;

bool stack_space_init(void)
{
    uint64_t mappings = text_number_in_file("/proc/sys/vm/max_map_count", USUAL_MAP_LIMIT);
    uint64_t threads = text_number_in_file("/proc/sys/kernel/threads-max", UINT32_MAX);
    /* The rest, nearly a tenth of the mappings, stay the program's however many threads it has. */
    space.loose_max = nanos_min((long)mappings * 7 / 16, (long)threads);
    space.runs_max = (long)mappings / 32;
    return stack_table_init();
}

/* Of a packed stack. BY_END finds the one below it. */
static Stack *neighbor(const Stack *stack, Bound by)
{
    return stack_table_find(by == BY_END ? stack->base : stack->end, by, true);
}

static int count_neighbors(const Stack *stack)
{
    return !!neighbor(stack, BY_END) + !!neighbor(stack, BY_BASE);
}

static void list_vacant(Stack *stack)
{
    stack->is_vacant = true;
    stack->previous = NULL;
    stack->next = space.vacant;
    if (space.vacant)
        space.vacant->previous = stack;
    space.vacant = stack;
}

static void delist_vacant(Stack *stack)
{
    stack->is_vacant = false;
    *(stack->previous ? &stack->previous->next : &space.vacant) = stack->next;
    if (stack->next)
        stack->next->previous = stack->previous;
}

static Stack *take_vacant(size_t size)
{
    lock_take(&space.lock);
    Stack *stack = space.vacant;
    if (stack && stack->used_top && stack_size(stack) == size)
        delist_vacant(stack);
    else
        stack = NULL;
    lock_drop(&space.lock);
    return stack;
}

Stack *stack_space_take(size_t size)
{
    bool is_packed = PEEK(space.loose) >= space.loose_max && !PEEK(space.lacks_markers);
    Stack *stack = is_packed ? take_vacant(size) : NULL;
    if (stack || !(stack = pool_take(&space.pool, sizeof *stack)))
        return stack;
    /* Unreserved, or a fork would be charged for a whole run in one piece. */
    long base = SYS(mmap, 0, size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1);
    if (is_error(base)) {
        pool_give(&space.pool, stack);
        return NULL;
    }
    *stack = (Stack){.base = base, .end = base + size, .is_packed = is_packed};
    if (!is_packed) {
        space.loose++;
        stack_table_add(stack);
        return stack;
    }
    lock_take(&space.lock);
    space.runs += 1 - count_neighbors(stack);
    stack_table_add(stack);
    lock_drop(&space.lock);
    return stack;
}

/* At the limit of mappings the kernel refuses to split one. The memory can still go. */
static void unmap(uintptr_t base, uintptr_t end)
{
    if (SYS(munmap, base, end - base))
        SYS(madvise, base, end - base, MADV_DONTNEED);
}

/* Takes the vacant stacks on either side with it. */
static void unmap_packed(Stack *stack)
{
    Stack gap = {.base = stack->base, .end = stack->end};
    while (stack) {
        if (stack->is_vacant)
            delist_vacant(stack);
        gap.base = stack->base < gap.base ? stack->base : gap.base;
        gap.end = stack->end > gap.end ? stack->end : gap.end;
        stack_table_remove(stack);
        pool_give(&space.pool, stack);
        Stack *lower = neighbor(&gap, BY_END), *upper = neighbor(&gap, BY_BASE);
        stack = lower && lower->is_vacant ? lower : upper && upper->is_vacant ? upper : NULL;
    }
    space.runs += count_neighbors(&gap) - 1;
    unmap(gap.base, gap.end);
}

void stack_space_give(Stack *stack)
{
    if (!stack->is_packed) {
        stack_table_remove(stack);
        unmap(stack->base, stack->end);
        pool_give(&space.pool, stack);
        space.loose--;
        return;
    }
    lock_take(&space.lock);
    if (space.runs >= space.runs_max && count_neighbors(stack) == 2 &&
        !SYS(madvise, stack->base, stack_size(stack), MADV_DONTNEED))
        list_vacant(stack);
    else
        unmap_packed(stack);
    if (space.vacant && space.runs < space.runs_max)
        unmap_packed(space.vacant);
    lock_drop(&space.lock);
}

static long install_marker(Stack *stack, size_t guard)
{
    long error = SYS(madvise, stack->base, guard, GUARD_INSTALL);
    if (error == -EINVAL)
        POKE(space.lacks_markers, true);
    stack->has_marker = !error;
    return error;
}

long stack_space_set_guard(Stack *stack, size_t guard, bool wants_marker)
{
    if (guard == stack->guard && (stack->has_marker || !wants_marker))
        return 0;
    long error = !stack->guard ? 0
                 : stack->has_marker
                     ? SYS(madvise, stack->base, stack->guard, GUARD_REMOVE)
                     : SYS(mprotect, stack->base, stack->guard, PROT_READ | PROT_WRITE);
    if (error)
        return error;
    stack->guard = 0;
    stack->has_marker = false;
    if (guard && (wants_marker || stack->is_packed))
        error = install_marker(stack, guard);
    if (guard && !wants_marker && !stack->has_marker &&
        (error = SYS(mprotect, stack->base, guard, PROT_NONE)))
        error = install_marker(stack, guard) ? error : 0;
    if (!error)
        stack->guard = guard;
    return error;
}
