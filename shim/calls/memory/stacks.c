/* glibc maps a stack and then makes its guard: by opening all the rest or, since 2.42, by
 * installing markers. It unmaps the stack once its own small cache is full. Here that puts the
 * stack on a shelf, guard and all, so that the next thread's costs no system call. As with glibc's
 * cache, a reused stack keeps its old contents, except for the control block at its top, which
 * glibc expects to be zero. */
#include "shim/calls/memory/stacks.h"

#include <pthread.h>
#include <sys/mman.h>

#include "shim/calls/memory/stack_space.h"
#include "shim/core/hidden/hidden.h"
#include "shim/core/signal/state.h"
#include "shim/core/thread/binding.h"

enum { SIZES = 4, SHELF_MAX = 1024, SHARDS_TRIED = 8 };

/* A thread that has run for less than this cannot have touched much of its stack. */
#define UNTOUCHED_STACK_TIME (500 * MICROSECOND)

typedef struct Shelf {
    _Atomic size_t size;
    _Atomic unsigned count;
    unsigned fewest; /* Since the last trim. */
    Stack *top;
} Shelf;

typedef struct Shard {
    OWN_LINE Lock lock;
    _Atomic unsigned supplier; /* How many shards on its P looks first, when it has none. */
    Shelf shelves[SIZES];
} Shard;

static PER_RUN struct {
    Shard *shards;    /* One for each P. */
    size_t below_tls; /* How far before the thread pointer a control block starts. */
    _Atomic bool is_trim_due;
} stacks;

DEFINE_PART(NewStack *, new_stack_of, Thread, parts.new_stack)

void stacks_expect(Thread *thread, NewStack *stack)
{
    *new_stack_of(thread) = stack;
}

bool stacks_init(void)
{
    stacks.below_tls = arch_tls() - (uintptr_t)pthread_self();
    stacks.shards = run_pages_map(MAX_PS * sizeof(Shard));
    return stacks.shards && stack_space_init();
}

static uintptr_t page_end(uintptr_t address)
{
    return (address | (arch_page_size() - 1)) + 1;
}

static Stack *pop(Shelf *shelf)
{
    Stack *shelved = shelf->top;
    shelf->top = shelved->next;
    POKE(shelf->count, PEEK(shelf->count) - 1);
    if (shelf->fewest > PEEK(shelf->count))
        shelf->fewest = PEEK(shelf->count);
    return shelved;
}

static bool has(Shelf *shelf, size_t size)
{
    return PEEK(shelf->size) == size && PEEK(shelf->count);
}

static Stack *take_from(Shard *shard, size_t size)
{
    Stack *shelved = NULL;
    for (Shelf *shelf = shard->shelves; shelf < shard->shelves + SIZES && !shelved; shelf++) {
        if (!has(shelf, size))
            continue;
        lock_take(&shard->lock);
        shelved = has(shelf, size) ? pop(shelf) : NULL;
        lock_drop(&shard->lock);
    }
    return shelved;
}

/* Threads may end on other Ps than the one that makes them. It tries a few of those each time, and
 * stays with one that has stacks. */
static Stack *unshelve(size_t size)
{
    Shard *own = &stacks.shards[sched_shard()];
    Stack *shelved = take_from(own, size);
    unsigned count = sched_shard_count();
    for (unsigned i = 0; i < count && i < SHARDS_TRIED && !shelved; i++) {
        unsigned id = (own - stacks.shards + PEEK(own->supplier)) % count;
        if (!(shelved = take_from(&stacks.shards[id], size)))
            POKE(own->supplier, (PEEK(own->supplier) + 1) % count);
    }
    return shelved;
}

static bool shelve(Stack *stack)
{
    Shard *shard = &stacks.shards[sched_shard()];
    Shelf *shelf = NULL;
    lock_take(&shard->lock);
    for (Shelf *each = shard->shelves; each < shard->shelves + SIZES; each++)
        if (has(each, stack_size(stack)) || (!shelf && !PEEK(each->count)))
            shelf = each;
    bool fits = shelf && PEEK(shelf->count) < SHELF_MAX;
    if (fits) {
        stack->next = shelf->top;
        shelf->top = stack;
        POKE(shelf->size, stack_size(stack));
        POKE(shelf->count, PEEK(shelf->count) + 1);
    }
    lock_drop(&shard->lock);
    if (fits && !PEEK(stacks.is_trim_due) && !atomic_exchange(&stacks.is_trim_due, true))
        bell_ring();
    return fits;
}

/* NULL unless glibc is making a thread, and weft may make calls of its own for it. */
static NewStack *expected(Thread *thread)
{
    return thread_bound(thread) & BOUND_FILTER ? NULL : *new_stack_of(thread);
}

/* Under this name it is not expanded into a loop, which is slower at a control block's size. */
void *fill(void *start, int byte, size_t size) __asm__("memset");

bool stacks_map(Call *call, long *result)
{
    NewStack *making = expected(call->thread);
    size_t size = call->arg[1];
    int rights = (int)call->arg[2], flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK;
    if (!making || call->arg[0] || (int)call->arg[3] != flags || rights & PROT_EXEC ||
        size % arch_page_size())
        return false;
    Stack *stack = unshelve(size);
    if (stack)
        fill((char *)stack->end - stack->used_top, 0, stack->used_top);
    else if (!(stack = stack_space_take(size)))
        return false;
    stack->used_top = 0;
    *making = (NewStack){.stack = stack};
    *result = (long)stack->base;
    return true;
}

bool stacks_protect(Call *call, long *result)
{
    NewStack *making = expected(call->thread);
    uintptr_t start = call->arg[0], end = start + call->arg[1];
    if (!making)
        return false;
    Stack *stack = making->stack;
    if (stack && start >= stack->base && end == stack->end) {
        making->has_guard = true;
        making->was_reshaped = call->arg[2] & PROT_EXEC;
        *result = stack_space_set_guard(stack, start - stack->base, false);
        return *result || !making->was_reshaped;
    }
    if (stack && start == stack->base && call->arg[2] == PROT_NONE) {
        /* The kernel has refused the markers that glibc asked for. */
        *result = stack_space_set_guard(stack, end - start, false);
        return true;
    }
    if (!stack) {
        /* glibc is moving the guard of a stack from its own cache. */
        making->was_reshaped = true;
        if (call->arg[2] != PROT_NONE)
            SYS(madvise, start, end - start, GUARD_REMOVE);
    }
    return false;
}

bool stacks_advise(Call *call, long *result)
{
    int advice = (int)call->arg[2];
    NewStack *making =
        advice == GUARD_INSTALL || advice == GUARD_REMOVE ? expected(call->thread) : NULL;
    if (!making)
        return false;
    Stack *stack = making->stack;
    if (!stack || advice == GUARD_REMOVE || (uintptr_t)call->arg[0] != stack->base) {
        making->was_reshaped = true;
        return false;
    }
    making->has_guard = true;
    *result = stack_space_set_guard(stack, call->arg[1], true);
    return true;
}

size_t stacks_note_clone(Thread *parent, uintptr_t tls, uintptr_t sp)
{
    NewStack *making = *new_stack_of(parent);
    bool is_new = making && making->stack && making->stack->end == page_end(tls);
    Stack *stack = is_new ? making->stack : stack_table_find(page_end(tls), BY_END, false);
    if (!stack)
        return 0;
    if (is_new) {
        if (!making->has_guard)
            stack_space_set_guard(stack, 0, false);
        /* A control block that is not between the stack and the end would not be cleared. */
        if (tls >= sp && stacks.below_tls <= tls - sp)
            stack->used_top = stack->end - tls + stacks.below_tls;
    }
    /* Where weft has not seen glibc's calls, the guard may be anywhere. */
    if (!making || making->was_reshaped || thread_bound(parent) & BOUND_FILTER)
        stack->used_top = 0;
    uintptr_t floor = stack->base + stack->guard;
    return stack->used_top && sp > floor && sp <= stack->end ? sp - floor : 0;
}

void stacks_note_change(uintptr_t start, size_t size)
{
    Stack *own = stack_table_find(page_end(arch_tls()), BY_END, false);
    if (own && start < own->end && start + size > own->base)
        own->used_top = 0;
}

static void give_back(void *stack)
{
    stack_space_give(stack);
}

bool stacks_unmap(Call *call)
{
    Stack *stack = stack_table_find(call->arg[0] + call->arg[1], BY_END, false);
    if (!stack || stack->base != (uintptr_t)call->arg[0])
        return false;
    /* A filter may forbid the bell, and a sealed process has nobody to trim the shelves. */
    if (!stack->used_top || thread_bound(call->thread) & BOUND_FILTER || !shelve(stack))
        run_unfiltered(give_back, stack);
    return true;
}

bool stacks_can_skip_advice(Call *call)
{
    Thread *thread = call->thread;
    return call->arg[2] == MADV_DONTNEED && signal_is_in_libc_section(signal_mask(thread)) &&
           thread != thread_first && cpu_time_bound() < UNTOUCHED_STACK_TIME &&
           frame_sp(call->frame) - (uintptr_t)(call->arg[0] + call->arg[1]) <
               15UL * ARCH_PAGE + arch_page_size();
}

static bool trim_shelf(Shard *shard, Shelf *shelf, bool all)
{
    for (bool is_done = false; !is_done;) {
        lock_take(&shard->lock);
        is_done = !PEEK(shelf->count) || (!all && !shelf->fewest);
        Stack *shelved = is_done ? NULL : pop(shelf);
        shelf->fewest = is_done ? PEEK(shelf->count) : shelf->fewest - (shelf->fewest > 0);
        lock_drop(&shard->lock);
        if (shelved)
            stack_space_give(shelved);
    }
    return PEEK(shelf->count);
}

bool stacks_need_trim(void)
{
    return stacks.is_trim_due;
}

void stacks_trim(bool all)
{
    bool are_left = false;
    stacks.is_trim_due = false; /* First: a stack shelved behind the sweep then asks for another. */
    for (Shard *shard = stacks.shards; shard < stacks.shards + sched_shard_count(); shard++)
        for (Shelf *shelf = shard->shelves; shelf < shard->shelves + SIZES; shelf++)
            are_left |= trim_shelf(shard, shelf, all);
    if (are_left)
        stacks.is_trim_due = true;
}
