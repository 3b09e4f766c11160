/* The address space of the stacks that weft maps for glibc, and their guards. On any M. */
#pragma once

#include "shim/calls/memory/stack_table.h"

enum { GUARD_INSTALL = 102, GUARD_REMOVE = 103 }; /* madvise, since Linux 6.13 */

/* At activation. */
bool stack_space_init(void);

/* A stack of zeroes, which may have a guard already; or NULL. */
Stack *stack_space_take(size_t size);
void stack_space_give(Stack *stack);

/* Returns 0 or minus an error. `wants_marker` is for a libc that would have installed one. */
long stack_space_set_guard(Stack *stack, size_t guard, bool wants_marker);
