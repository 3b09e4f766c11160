#include "common.h"

long clock_read(clockid_t clock)
{
    struct timespec now;
    MUST(clock_gettime(clock, &now));
    return now.tv_sec * SECOND + now.tv_nsec;
}

struct timespec to_timespec(long time)
{
    return (struct timespec){time / SECOND, time % SECOND};
}

struct timespec deadline_in(clockid_t clock, long delay)
{
    return to_timespec(clock_read(clock) + delay);
}

void check_reached(clockid_t clock, struct timespec deadline)
{
    CHECK_GE(clock_read(clock), deadline.tv_sec * SECOND + deadline.tv_nsec);
}

void nap(long duration)
{
    struct timespec deadline = deadline_in(CLOCK_MONOTONIC, duration);
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL) == EINTR)
        continue;
}

void burn(long thread_cpu_time)
{
    long end = clock_read(CLOCK_THREAD_CPUTIME_ID) + thread_cpu_time;
    while (clock_read(CLOCK_THREAD_CPUTIME_ID) < end)
        for (volatile int i = 0; i < 50000; i++)
            continue;
}

void settle(void)
{
    nap(10 * MS);
}
