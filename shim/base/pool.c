#include "shim/base/pool.h"

#include <string.h>

enum { CHUNK = 16 * ARCH_PAGE };

static void *carve(Pool *pool, size_t size, bool may_use_reserve)
{
    if ((size_t)(pool->fresh_end - pool->fresh) < size) {
        char *chunk = pool->is_inherited ? pages_map(CHUNK) : run_pages_map(CHUNK);
        size_t room = chunk ? CHUNK : ARCH_PAGE;
        if (!chunk && !(may_use_reserve && (chunk = run_pages_take_reserve())))
            return NULL;
        pool->fresh = chunk;
        pool->fresh_end = chunk + room;
    }
    pool->fresh += size;
    return pool->fresh - size;
}

static void *take(Pool *pool, size_t size, bool may_use_reserve)
{
    lock_take(&pool->lock);
    void *object = pool->free;
    if (object)
        pool->free = *(void **)object;
    else
        object = carve(pool, (size + 15) & -16UL, may_use_reserve);
    lock_drop(&pool->lock);
    return object ? memset(object, 0, size) : NULL;
}

void *pool_take(Pool *pool, size_t size)
{
    return take(pool, size, false);
}

void *pool_take_with_reserve(Pool *pool, size_t size)
{
    INVARIANT(!pool->is_inherited && size <= ARCH_PAGE);
    return take(pool, size, true);
}

void pool_give(Pool *pool, void *object)
{
    lock_take(&pool->lock);
    *(void **)object = pool->free;
    pool->free = object;
    lock_drop(&pool->lock);
}
