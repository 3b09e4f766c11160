/* The stacks that weft has mapped, by either of their bounds. On any M. */
#pragma once

#include "runtime/sys.h"

typedef enum Bound { BY_END, BY_BASE } Bound;

/* Whoever has the memory may use the first group of fields. */
typedef struct Stack {
    uintptr_t base, end;
    size_t guard;
    struct Stack *next;
    uint32_t used_top; /* Bytes from the control block to the end; 0 if it must not be reused. */
    bool has_marker;   /* Its guard is markers, and not a mapping with no access. */

    bool is_packed, is_vacant;
    struct Stack *previous, *chain[2];
} Stack;

static inline size_t stack_size(const Stack *stack)
{
    return stack->end - stack->base;
}

static inline uintptr_t stack_bound(const Stack *stack, Bound by)
{
    return by == BY_END ? stack->end : stack->base;
}

/* At activation. */
bool stack_table_init(void);

/* Only a packed stack can be found by its base. */
void stack_table_add(Stack *stack);
void stack_table_remove(Stack *stack);

/* NULL if there is none. */
Stack *stack_table_find(uintptr_t bound, Bound by, bool only_packed);
