/* The tests PROGRAM/CASE_native, _procs1 and _procs4, for each case in test/programs. */
#include "run.h"

#include <signal.h>

#define NATIVE_TEST(program, name, check)           \
    Test(program, name##_native)                    \
    {                                               \
        Run run = RUN(#program, #name, EXPECT_OFF); \
        check;                                      \
    }

#define WEFT_TEST(program, name, count, check)                                 \
    Test(program, name##_procs##count)                                         \
    {                                                                          \
        Run run = RUN(#program, #name, PRELOAD, PROVEN, "GOMAXPROCS=" #count); \
        check;                                                                 \
    }

#define WEFT_CASE(program, name)                                           \
    WEFT_TEST(program, name, 1, cr_assert_eq(expect_active(run).procs, 1)) \
    WEFT_TEST(program, name, 4, cr_assert_eq(expect_active(run).procs, 4))

#define CASE(program, name)                         \
    NATIVE_TEST(program, name, expect_silence(run)) \
    WEFT_CASE(program, name)

/* The dead print no statistics. What shows that weft was active is each thread's check of its id.
 */
#define FATAL_CASE(program, name, signal)                   \
    NATIVE_TEST(program, name, expect_signal(run, signal))  \
    WEFT_TEST(program, name, 1, expect_signal(run, signal)) \
    WEFT_TEST(program, name, 4, expect_signal(run, signal))

#include "cases.inc"
