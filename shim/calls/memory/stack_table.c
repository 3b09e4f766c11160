/* Two hash tables that grow with the number of stacks. The top bits of a hash choose its lock, so a
 * chain has one lock at any size. */
#include "shim/calls/memory/stack_table.h"

#include "runtime/lock.h"

enum { LOCK_BITS = 4, FIRST_BITS = 8, GROWTH_BITS = 2, LOAD_BITS = 2 };

typedef Stack *Bucket[2];

static PER_RUN struct {
    struct {
        OWN_LINE Lock lock;
    } stripes[1 << LOCK_BITS];
    Bucket *buckets; /* These two change only with every lock held. */
    unsigned bits;
    OWN_LINE _Atomic size_t count;
} table;

bool stack_table_init(void)
{
    table.bits = FIRST_BITS;
    table.buckets = pages_map(sizeof(Bucket) << table.bits);
    return table.buckets;
}

static size_t hash(uintptr_t bound, unsigned bits)
{
    return bound / ARCH_PAGE * 0x9e3779b97f4a7c15 >> (64 - bits);
}

static Lock *lock_for(uintptr_t bound)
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
    pages_unmap(old, old_count * sizeof *old);
}

static COLD void grow(void)
{
    for (size_t i = 0; i < COUNT_OF(table.stripes); i++)
        lock_take(&table.stripes[i].lock);
    Bucket *larger = is_crowded() ? pages_map(sizeof(Bucket) << (table.bits + GROWTH_BITS)) : NULL;
    if (larger)
        rehash(larger);
    for (size_t i = 0; i < COUNT_OF(table.stripes); i++)
        lock_drop(&table.stripes[i].lock);
}

void stack_table_add(Stack *stack)
{
    bool should_grow = false;
    table.count++;
    for (Bound by = BY_END; by <= (stack->is_packed ? BY_BASE : BY_END); by++) {
        Lock *lock = lock_for(stack_bound(stack, by));
        lock_take(lock);
        push(stack, by);
        should_grow = is_crowded();
        lock_drop(lock);
    }
    if (UNLIKELY(should_grow))
        grow();
}

void stack_table_remove(Stack *stack)
{
    table.count--;
    for (Bound by = BY_END; by <= (stack->is_packed ? BY_BASE : BY_END); by++) {
        Lock *lock = lock_for(stack_bound(stack, by));
        lock_take(lock);
        Stack **link = chain_for(stack_bound(stack, by), by);
        while (*link != stack)
            link = &(*link)->chain[by];
        *link = stack->chain[by];
        lock_drop(lock);
    }
}

Stack *stack_table_find(uintptr_t bound, Bound by, bool only_packed)
{
    lock_take(lock_for(bound));
    Stack *stack = *chain_for(bound, by);
    while (stack && (stack_bound(stack, by) != bound || (only_packed && !stack->is_packed)))
        stack = stack->chain[by];
    lock_drop(lock_for(bound));
    return stack;
}
