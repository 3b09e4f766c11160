/* Enough of Criterion for these tests, where the real one will not do. It maps its arena where
 * ThreadSanitizer keeps its shadow memory; and it loads itself anew for each test, which takes an
 * emulator longer than most tests do. */
#pragma once

#include <stdbool.h>
#include <string.h>

typedef struct {
    unsigned timeout;
    void (*init)(void), (*fini)(void);
} Suite;

void plain_register(const char *name, const Suite *suite, void (*body)(void));
__attribute__((format(printf, 4, 5))) void plain_fail(const char *file, int line, const char *what,
                                                      const char *format, ...);
__attribute__((noreturn)) void plain_end(void);
__attribute__((noreturn, format(printf, 1, 2))) void cr_skip_test(const char *format, ...);

/* Each test repeats the definition without a value, which stands if the file has no other. */
#define TestSuite(suite, ...) static Suite suite_##suite = {__VA_ARGS__}
#define Test(suite, name)                                                        \
    static Suite suite_##suite;                                                  \
    static void test_##suite##_##name(void);                                     \
    __attribute__((constructor)) static void register_##suite##_##name(void)     \
    {                                                                            \
        plain_register(#suite "/" #name, &suite_##suite, test_##suite##_##name); \
    }                                                                            \
    static void test_##suite##_##name(void)

#define cr_expect(condition, ...) \
    ((condition) ? (void)0 : plain_fail(__FILE__, __LINE__, #condition, " " __VA_ARGS__))
#define cr_assert(condition, ...) \
    ((condition) ? (void)0        \
                 : (plain_fail(__FILE__, __LINE__, #condition, " " __VA_ARGS__), plain_end()))

#define cr_assert_fail(...) cr_assert(false, __VA_ARGS__)
#define cr_assert_not(condition, ...) cr_assert(!(condition), __VA_ARGS__)
#define cr_assert_null cr_assert_not
#define cr_assert_not_null cr_assert
#define cr_assert_eq(left, right, ...) cr_assert((left) == (right), __VA_ARGS__)
#define cr_assert_neq(left, right, ...) cr_assert((left) != (right), __VA_ARGS__)
#define cr_assert_lt(left, right, ...) cr_assert((left) < (right), __VA_ARGS__)
#define cr_assert_leq(left, right, ...) cr_assert((left) <= (right), __VA_ARGS__)
#define cr_assert_gt(left, right, ...) cr_assert((left) > (right), __VA_ARGS__)
#define cr_assert_geq(left, right, ...) cr_assert((left) >= (right), __VA_ARGS__)
#define cr_assert_str_eq(left, right, ...) cr_assert(strcmp(left, right) == 0, __VA_ARGS__)
#define cr_assert_str_empty(text, ...) cr_assert(!*(text), __VA_ARGS__)
#define cr_assert_arr_eq(left, right, size, ...) \
    cr_assert(memcmp(left, right, size) == 0, __VA_ARGS__)
#define cr_expect_eq(left, right, ...) cr_expect((left) == (right), __VA_ARGS__)
#define cr_expect_neq(left, right, ...) cr_expect((left) != (right), __VA_ARGS__)
#define cr_expect_gt(left, right, ...) cr_expect((left) > (right), __VA_ARGS__)
#define cr_expect_geq(left, right, ...) cr_expect((left) >= (right), __VA_ARGS__)
#define cr_expect_str_eq(left, right, ...) cr_expect(strcmp(left, right) == 0, __VA_ARGS__)
#define cr_expect_str_empty(text, ...) cr_expect(!*(text), __VA_ARGS__)
