/* Objects of one size, for what is made rarely. Not for handlers that interrupted weft. */
#pragma once

#include "runtime/lock.h"

/* Zero is an empty Pool. Every call on one Pool gives the same size. */
typedef struct Pool {
    Lock lock;
    bool is_inherited; /* A forked child needs its objects. Otherwise they end with the run. */
    void *free;
    char *fresh, *fresh_end;
} Pool;

/* Returns a zeroed object, or NULL. */
void *pool_take(Pool *pool, size_t size);
void pool_give(Pool *pool, void *object);

/* As pool_take, but it falls back on run_pages_take_reserve. */
void *pool_take_with_reserve(Pool *pool, size_t size);
