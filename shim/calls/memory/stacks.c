/* glibc maps a stack with no access, opens all but the guard, and unmaps it once its own small
 * cache is full. Here the first two become one mapping with a guard marker, so that neighbours
 * merge and max_map_count sets no limit, and the third puts the stack in a pool.
 *
 * A record is what lets a stack into the pool. Records sit in a cache that may forget any of them;
 * a stack without one is simply unmapped. As with glibc's cache, a reused stack keeps its old
 * contents, except for the control block at its top, which glibc expects to be zero. */
#include "shim/calls/memory/stacks.h"

#include <string.h>
#include <sys/mman.h>

#include "shim/core/call/real.h"
#include "shim/core/hidden/hidden.h"
#include "shim/core/signal/state.h"
#include "shim/core/thread/binding.h"

enum { GUARD_INSTALL = 102, GUARD_REMOVE = 103 }; /* madvise, since Linux 6.13 */
enum { RECORD_BITS = 13, SIZES = 4, SHELF_MAX = 1024 };

/* A thread that has run for less than this cannot have touched much of its stack. */
#define UNTOUCHED_STACK_TIME (500 * MICROSECOND)

typedef struct Stack {
    Lock lock;
    uint32_t used_top; /* Bytes from the control block to the end. */
    uintptr_t end;
    size_t size, guard;
} Stack;

/* An unused stack holds this at its very top. */
typedef struct Shelved {
    struct Shelved *next;
    size_t guard;
    uint32_t used_top;
} Shelved;

typedef struct Shelf {
    _Atomic size_t size;
    _Atomic unsigned count;
    unsigned fewest; /* Since the last trim. */
    Shelved *top;
} Shelf;

typedef struct Shard {
    OWN_LINE Lock lock;
    Shelf shelves[SIZES];
} Shard;

static PER_RUN struct {
    Stack *records;
    Shard *shards; /* One for each P. */
    _Atomic bool is_trim_due;
} stacks;

DEFINE_PART(NewStack *, new_stack_of, Thread, parts.new_stack)

void stacks_expect(Thread *thread, NewStack *stack)
{
    *new_stack_of(thread) = stack;
}

bool stacks_init(void)
{
    stacks.records = pages_map(sizeof(Stack) << RECORD_BITS);
    stacks.shards = pages_map(MAX_PS * sizeof(Shard));
    return stacks.records && stacks.shards;
}

static Stack *lock_record(uintptr_t end)
{
    Stack *record = &stacks.records[end / ARCH_PAGE * 0x9e3779b97f4a7c15 >> (64 - RECORD_BITS)];
    lock_take(&record->lock);
    return record;
}

static uintptr_t page_end(uintptr_t address)
{
    return (address | (arch_page_size() - 1)) + 1;
}

static Shelved *pop(Shelf *shelf)
{
    Shelved *shelved = shelf->top;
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

static Shelved *unshelve(size_t size)
{
    Shelved *shelved = NULL;
    for (unsigned i = 0, id = sched_shard(); i < sched_shard_count() && !shelved; i++) {
        Shard *shard = &stacks.shards[id];
        id = id + 1 == sched_shard_count() ? 0 : id + 1;
        for (Shelf *shelf = shard->shelves; shelf < shard->shelves + SIZES && !shelved; shelf++) {
            if (!has(shelf, size))
                continue;
            lock_take(&shard->lock);
            shelved = has(shelf, size) ? pop(shelf) : NULL;
            lock_drop(&shard->lock);
        }
    }
    return shelved;
}

static bool shelve(const Stack *stack)
{
    Shard *shard = &stacks.shards[sched_shard()];
    Shelved *shelved = (Shelved *)stack->end - 1;
    Shelf *shelf = NULL;
    lock_take(&shard->lock);
    for (Shelf *each = shard->shelves; each < shard->shelves + SIZES; each++)
        if (has(each, stack->size) || (!shelf && !PEEK(each->count)))
            shelf = each;
    bool fits = shelf && PEEK(shelf->count) < SHELF_MAX;
    if (fits) {
        *shelved = (Shelved){shelf->top, stack->guard, stack->used_top};
        shelf->top = shelved;
        POKE(shelf->size, stack->size);
        POKE(shelf->count, PEEK(shelf->count) + 1);
    }
    lock_drop(&shard->lock);
    if (fits && !PEEK(stacks.is_trim_due) && !atomic_exchange(&stacks.is_trim_due, true))
        bell_ring();
    return fits;
}

static long set_guard(NewStack *stack, size_t guard)
{
    long error = 0;
    if (stack->guard > guard) {
        SYS(madvise, stack->base, stack->guard, GUARD_REMOVE);
        error = SYS(mprotect, stack->base, stack->guard, PROT_READ | PROT_WRITE);
    }
    if (!error && guard && guard != stack->guard && SYS(madvise, stack->base, guard, GUARD_INSTALL))
        error = SYS(mprotect, stack->base, guard, PROT_NONE);
    stack->guard = guard;
    return error;
}

bool stacks_map(Call *call, long *result)
{
    Thread *thread = call->thread;
    size_t size = call->arg[1];
    int rights = (int)call->arg[2], flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK;
    if (!*new_stack_of(thread) || call->arg[0] || (int)call->arg[3] != flags ||
        rights & PROT_EXEC || size % arch_page_size() || thread_bound(thread) & BOUND_FILTER)
        return false;
    Shelved *shelved = unshelve(size);
    NewStack stack = {.size = size};
    if (shelved) {
        char *end = (char *)(shelved + 1);
        stack.base = (uintptr_t)end - size;
        stack.guard = shelved->guard;
        memset(end - shelved->used_top, 0, shelved->used_top);
    } else {
        /* Unreserved, or a fork would be charged for all the merged stacks in one piece. */
        stack.base =
            TRY(thread, mmap, 0, (long)size, PROT_READ | PROT_WRITE, flags | MAP_NORESERVE, -1);
        if (is_error((long)stack.base))
            return false;
    }
    if (rights != PROT_NONE)
        set_guard(&stack, 0);
    **new_stack_of(thread) = stack;
    *result = (long)stack.base;
    return true;
}

bool stacks_protect(Call *call, long *result)
{
    Thread *thread = call->thread;
    NewStack *stack = *new_stack_of(thread);
    uintptr_t start = call->arg[0], end = start + call->arg[1];
    if (!stack || thread_bound(thread) & BOUND_FILTER)
        return false;
    if (stack->base && start >= stack->base && end == stack->base + stack->size) {
        *result = set_guard(stack, start - stack->base);
        return *result || !(call->arg[2] & PROT_EXEC);
    }
    if (!stack->base) {
        /* glibc is moving the guard of a stack from its own cache. */
        stack->was_reshaped = true;
        if (call->arg[2] != PROT_NONE)
            SYS(madvise, start, end - start, GUARD_REMOVE);
    }
    return false;
}

void stacks_note_clone(Thread *parent, uintptr_t tls)
{
    NewStack *stack = *new_stack_of(parent);
    bool is_new = stack && page_end(tls) == stack->base + stack->size;
    if (stack && !is_new && !stack->was_reshaped)
        return;
    Stack *record = lock_record(page_end(tls));
    if (is_new) {
        record->end = page_end(tls);
        record->size = stack->size;
        record->guard = stack->guard;
        record->used_top = record->end - tls + ARCH_BELOW_TLS;
    } else if (record->end == page_end(tls)) {
        record->end = 0;
    }
    lock_drop(&record->lock);
}

bool stacks_unmap(Call *call)
{
    uintptr_t end = call->arg[0] + call->arg[1];
    Stack *record = lock_record(end), stack = {.end = 0};
    if (record->end == end) {
        stack = *record;
        record->end = 0;
    }
    lock_drop(&record->lock);
    return stack.end && stack.size == (size_t)call->arg[1] && shelve(&stack);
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
        size_t size = PEEK(shelf->size);
        is_done = !PEEK(shelf->count) || (!all && !shelf->fewest);
        Shelved *shelved = is_done ? NULL : pop(shelf);
        shelf->fewest = is_done ? PEEK(shelf->count) : shelf->fewest - (shelf->fewest > 0);
        lock_drop(&shard->lock);
        if (shelved)
            pages_unmap((char *)(shelved + 1) - size, size);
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
