/* What the unit tests share. Criterion gives each test a process of its own. */
#pragma once

#include <criterion/criterion.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Only a hang should reach the limit. */
#define SUITE(...) TestSuite(__VA_ARGS__, .timeout = 60)

/* Every assertion costs a message to the runner, so a loop reports only its failures. */
#define REQUIRE(condition)                           \
    do {                                             \
        if (!(condition))                            \
            cr_assert_fail("false: %s", #condition); \
    } while (0)

static inline pthread_t thread_start(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, body, argument), 0);
    return thread;
}

static inline void *thread_join(pthread_t thread)
{
    void *result;
    cr_assert_eq(pthread_join(thread, &result), 0);
    return result;
}

static inline void run_on_four_threads(void *(*body)(void *))
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        threads[i] = thread_start(body, &threads[i]);
    for (int i = 0; i < 4; i++)
        thread_join(threads[i]);
}
