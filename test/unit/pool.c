#include "unit.h"

#include <sys/resource.h>

#include "shim/base/pool.h"

SUITE(pool);

enum { SIZE = 100, HELD = 2000 };
static Pool pool;

static bool is_filled(const char *object, char byte)
{
    return object[0] == byte && memcmp(object, object + 1, SIZE - 1) == 0;
}

static void *take_fill_and_give(void *identity)
{
    char *held[HELD], mark = (char)(uintptr_t)identity;
    for (int round = 0; round < 10; round++) {
        for (int i = 0; i < HELD; i++) {
            held[i] = pool_take(&pool, SIZE);
            REQUIRE(held[i] && (uintptr_t)held[i] % 16 == 0 && is_filled(held[i], 0));
            memset(held[i], mark + i, SIZE);
        }
        for (int i = 0; i < HELD; i++) {
            REQUIRE(is_filled(held[i], (char)(mark + i)));
            pool_give(&pool, held[i]);
        }
    }
    return NULL;
}

Test(pool, objects_are_zeroed_aligned_and_apart)
{
    run_on_four_threads(take_fill_and_give);
}

Test(pool, reuses_what_it_is_given)
{
    void *object = pool_take(&pool, SIZE);
    pool_give(&pool, object);
    cr_assert_eq(pool_take(&pool, SIZE), object);
    cr_assert_neq(pool_take(&pool, SIZE), object);
}

Test(pool, recovers_from_a_lack_of_memory)
{
    struct rlimit original;
    getrlimit(RLIMIT_AS, &original);
    setrlimit(RLIMIT_AS, &(struct rlimit){0, original.rlim_max});
    void *refused = pool_take(&pool, SIZE);
    setrlimit(RLIMIT_AS, &original);
    cr_assert_null(refused);
    cr_assert_not_null(pool_take(&pool, SIZE));
}
