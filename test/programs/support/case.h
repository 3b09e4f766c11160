/*
 * Cases and checks. `PROGRAM CASE` runs one case, and `PROGRAM` alone lists them.
 *
 * The build turns each of these macros, at the start of a line, into tests:
 *   CASE(name)                exits 0 on kernel threads, and under weft with 1 and with 4 Ps
 *   WEFT_CASE(name)           the same under weft alone, for what kernel threads cannot do
 *   FATAL_CASE(name, signal)  as CASE, but dies of that signal
 *   SCENARIO(name)            no test: a case or a test in test/preload runs it by name
 */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>

#define SCENARIO(name)                                             \
    static void case_##name(void);                                 \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        case_register(#name, case_##name);                         \
    }                                                              \
    static void case_##name(void)
#define CASE(name) SCENARIO(name)
#define WEFT_CASE(name) SCENARIO(name)
#define FATAL_CASE(name, signal) SCENARIO(name)

void case_register(const char *name, void (*run)(void));

/* Whether this run is meant to be on weft's scheduler, and with how many Ps. */
bool under_weft(void);
long weft_procs(void);

/* Whether the run says that its processor is emulated. Inline, since test/preload asks too. */
static inline bool emulated(void)
{
    return getenv("EMULATED") != NULL;
}

/* Ends the case as skipped unless the machine offers what it needs, such as a privilege. */
enum { EXIT_SKIPPED = 77 };
void require(bool available, const char *what);

/* A failed check ends the process with status 1. All are safe in a signal handler. */
#define FAIL(...) case_fail(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s is false", #condition))
#define CHECK_EQ(left, right) CHECK_RELATION(left, ==, right, #left " == " #right)
#define CHECK_LT(left, right) CHECK_RELATION(left, <, right, #left " < " #right)
#define CHECK_GE(left, right) CHECK_RELATION(left, >=, right, #left " >= " #right)
#define CHECK_RELATION(left, relation, right, text)                  \
    ({                                                               \
        long left_ = (long)(left), right_ = (long)(right);           \
        if (!(left_ relation right_))                                \
            FAIL("%s is false of %ld and %ld", text, left_, right_); \
    })

/* The call returns -1 and sets errno to `error`. */
#define CHECK_ERRNO(call, error)                                                          \
    ({                                                                                    \
        long returned_ = (long)(call);                                                    \
        if (returned_ != -1 || errno != (error))                                          \
            FAIL("%s returned %ld instead of failing with %s", #call, returned_, #error); \
    })

/* The call's result, which must not be -1. */
#define MUST(call)                         \
    ({                                     \
        __typeof__(call) result_ = (call); \
        if ((long)result_ == -1)           \
            FAIL("%s failed", #call);      \
        result_;                           \
    })

__attribute__((noreturn, format(printf, 3, 4))) void case_fail(const char *file, int line,
                                                               const char *format, ...);

#define COUNT_OF(array) ((long)(sizeof(array) / sizeof(*(array))))
