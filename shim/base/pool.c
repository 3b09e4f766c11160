#include "shim/base/pool.h"

#include <string.h>

enum { CHUNK = 16 * ARCH_PAGE };

static void *carve(Pool *pool, size_t size)
{
    if ((size_t)(pool->fresh_end - pool->fresh) < size) {
        char *chunk = pool->is_inherited ? pages_map(CHUNK) : run_pages_map(CHUNK);
        if (!chunk)
            return NULL;
        pool->fresh = chunk;
        pool->fresh_end = chunk + CHUNK;
    }
    pool->fresh += size;
    return pool->fresh - size;
}

void *pool_take(Pool *pool, size_t size)
{
    lock_take(&pool->lock);
    void *object = pool->free;
    if (object)
        pool->free = *(void **)object;
    else
        object = carve(pool, (size + 15) & -16UL);
    lock_drop(&pool->lock);
    return object ? memset(object, 0, size) : NULL;
}

void pool_give(Pool *pool, void *object)
{
    lock_take(&pool->lock);
    *(void **)object = pool->free;
    pool->free = object;
    lock_drop(&pool->lock);
}
