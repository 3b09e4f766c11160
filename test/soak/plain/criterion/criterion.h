/* Enough of Criterion for the unit tests that use threads. The real one maps its arena where
 * ThreadSanitizer keeps its shadow memory, and so cannot start under it. */
#pragma once

#include <stdbool.h>

typedef struct {
    unsigned timeout;
    void (*init)(void), (*fini)(void);
} Suite;

void plain_register(const char *name, const Suite *suite, void (*body)(void));
__attribute__((noreturn)) void plain_fail(const char *file, int line);

#define TestSuite(suite, ...) static const Suite suite_##suite = {__VA_ARGS__}
#define Test(suite, name)                                                        \
    static void test_##suite##_##name(void);                                     \
    __attribute__((constructor)) static void register_##suite##_##name(void)     \
    {                                                                            \
        plain_register(#suite "/" #name, &suite_##suite, test_##suite##_##name); \
    }                                                                            \
    static void test_##suite##_##name(void)

#define cr_assert_fail(...) plain_fail(__FILE__, __LINE__)
#define cr_assert(condition, ...) ((condition) ? (void)0 : cr_assert_fail())
#define cr_assert_not(condition, ...) cr_assert(!(condition))
#define cr_assert_null cr_assert_not
#define cr_assert_not_null cr_assert
#define cr_assert_eq(left, right, ...) cr_assert((left) == (right))
#define cr_assert_neq(left, right, ...) cr_assert((left) != (right))
#define cr_assert_lt(left, right, ...) cr_assert((left) < (right))
#define cr_assert_gt(left, right, ...) cr_assert((left) > (right))
#define cr_assert_geq(left, right, ...) cr_assert((left) >= (right))
