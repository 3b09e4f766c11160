/* Destructors, exceptions and backtraces, which must all get past weft's frames. */
#include "support/waits.h"

#include <atomic>
#include <execinfo.h>

static std::atomic<int> destroyed;
static std::atomic<bool> entered;
static const Wait *current;

struct Guard {
    ~Guard()
    {
        reschedule();
        destroyed++;
    }
};

static void wait_with_guards(long prepared)
{
    static thread_local Guard for_the_thread;
    Guard for_the_frame;
    entered = true;
    current->call((int)prepared);
}

static void check_destructors(const Wait *wait, int prepared)
{
    if (!wait->cancellable)
        return;
    current = wait;
    destroyed = 0;
    entered = false;
    pthread_t thread = thread_start(wait_with_guards, prepared);
    AWAIT(entered);
    settle();
    CHECK_EQ(pthread_cancel(thread), 0);
    CHECK(thread_join(thread) == PTHREAD_CANCELED);
    CHECK_EQ(destroyed, 2);
}

CASE(cancellation_runs_destructors)
{
    for_each_wait(check_destructors);
}

static void throw_and_block(long index)
{
    try {
        try {
            Guard blocks_while_unwinding;
            throw long{index};
        } catch (long) {
            reschedule();
            throw;
        }
    } catch (long caught) {
        CHECK_EQ(caught, index);
    }
}

CASE(exception_in_flight_stays_with_its_thread)
{
    crowd_run(MANY, throw_and_block);
    CHECK_EQ(destroyed, MANY);
}

static void *caller;

static void find_the_caller(int, siginfo_t *, void *)
{
    void *trace[64];
    int depth = backtrace(trace, COUNT_OF(trace));
    while (depth > 0 && trace[depth - 1] != caller)
        depth--;
    CHECK_GE(depth, 1);
    pthread_exit(nullptr);
}

static void note_caller_and_wait(long prepared)
{
    caller = __builtin_return_address(0);
    entered = true;
    FAIL("the wait returned %ld", current->call((int)prepared));
}

static void check_backtrace(const Wait *wait, int prepared)
{
    current = wait;
    entered = false;
    pthread_t thread = thread_start(note_caller_and_wait, prepared);
    AWAIT(entered);
    settle();
    pthread_kill(thread, SIGUSR1);
    thread_join(thread);
}

CASE(backtrace_from_a_handler_gets_through_any_wait)
{
    CHECK_EQ(backtrace(&caller, 1), 1); /* its first call loads a library */
    handle(SIGUSR1, find_the_caller, 0);
    for_each_wait(check_backtrace);
}
