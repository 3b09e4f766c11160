/* Two hash tables that grow with the number of stacks. The top bits of a hash choose its lock, so a
 * chain has one lock at any size. Every thread's start and end looks here, and takes no lock unless
 * it meets a change. So a stale pointer must be safe to follow: no table or Stack is unmapped. */
#include "shim/calls/memory/stack_table.h"

#include <sys/mman.h>

#include "shim/base/seqlock.h"

enum { LOCK_BITS = 4, FIRST_BITS = 8, GROWTH_BITS = 2, LOAD_BITS = 2 };

typedef Stack *Bucket[2];

static PER_RUN struct {
    struct {
        OWN_LINE SeqLock lock;
    } stripes[1 << LOCK_BITS];
    Bucket *buckets; /* These two change only with every lock held. */
    unsigned bits;
    OWN_LINE _Atomic size_t count;
} table;

bool stack_table_init(void)
{
    table.bits = FIRST_BITS;
    table.buckets = run_pages_map(sizeof(Bucket) << table.bits);
    return table.buckets;
}

static size_t hash(uintptr_t bound, unsigned bits)
{
    return hash_bits(bound / ARCH_PAGE, bits);
}

static SeqLock *lock_for(uintptr_t bound)
{
    return &table.stripes[hash(bound, LOCK_BITS)].lock;
}

static Stack **chain_for(uintptr_t bound, Bound by)
{
    return &table.buckets[hash(bound, table.bits)][by];
}

static void push(Stack *stack, Bound by)
{
    Stack **chain = chain_for(stack_bound(stack, by), by);
    stack->chain[by] = *chain;
    *chain = stack;
}

static bool is_crowded(void)
{
    return PEEK(table.count) >> LOAD_BITS >> table.bits;
}

static void rehash(Bucket *larger)
{
    Bucket *old = table.buckets;
    size_t old_count = 1UL << table.bits;
    table.buckets = larger;
    table.bits += GROWTH_BITS;
    for (size_t i = 0; i < old_count; i++)
        for (Bound by = BY_END; by <= BY_BASE; by++)
            for (Stack *stack; (stack = old[i][by]); push(stack, by))
                old[i][by] = stack->chain[by];
    SYS(madvise, old, old_count * sizeof *old, MADV_DONTNEED);
}

static COLD void grow(void)
{
    for (size_t i = 0; i < COUNT_OF(table.stripes); i++)
        seqlock_take(&table.stripes[i].lock);
    Bucket *larger =
        is_crowded() ? run_pages_map(sizeof(Bucket) << (table.bits + GROWTH_BITS)) : NULL;
    if (larger)
        rehash(larger);
    for (size_t i = 0; i < COUNT_OF(table.stripes); i++)
        seqlock_drop(&table.stripes[i].lock);
}

void stack_table_add(Stack *stack)
{
    bool should_grow = false;
    table.count++;
    for (Bound by = BY_END; by <= (stack->is_packed ? BY_BASE : BY_END); by++) {
        SeqLock *lock = lock_for(stack_bound(stack, by));
        seqlock_take(lock);
        push(stack, by);
        should_grow = is_crowded();
        seqlock_drop(lock);
    }
    if (UNLIKELY(should_grow))
        grow();
}

void stack_table_remove(Stack *stack)
{
    table.count--;
    for (Bound by = BY_END; by <= (stack->is_packed ? BY_BASE : BY_END); by++) {
        SeqLock *lock = lock_for(stack_bound(stack, by));
        seqlock_take(lock);
        Stack **link = chain_for(stack_bound(stack, by), by);
        while (*link != stack)
            link = &(*link)->chain[by];
        *link = stack->chain[by];
        seqlock_drop(lock);
    }
}

static bool matches(const Stack *stack, uintptr_t bound, Bound by, bool only_packed)
{
    return stack_bound(stack, by) == bound && (!only_packed || stack->is_packed);
}

static COLD Stack *find_with_lock(uintptr_t bound, Bound by, bool only_packed)
{
    seqlock_take(lock_for(bound));
    Stack *stack = *chain_for(bound, by);
    while (stack && !matches(stack, bound, by, only_packed))
        stack = stack->chain[by];
    seqlock_drop(lock_for(bound));
    return stack;
}

Stack *stack_table_find(uintptr_t bound, Bound by, bool only_packed)
{
    SeqLock *lock = lock_for(bound);
    uint32_t version = seqlock_version(lock);
    for (Stack **link = chain_for(bound, by); seqlock_is_unchanged(lock, version);) {
        Stack *stack = __atomic_load_n(link, __ATOMIC_RELAXED);
        chaos_window();
        if (stack && !matches(stack, bound, by, only_packed))
            link = &stack->chain[by];
        else if (seqlock_is_unchanged(lock, version))
            return stack;
    }
    return find_with_lock(bound, by, only_packed);
}
