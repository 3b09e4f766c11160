/* runtime/portable.h on any POSIX system, since runtime/sys.c needs Linux. */
#include "runtime/portable.h"

Nanos clock_read(clockid_t clock)
{
    struct timespec time;
    return clock_gettime(clock, &time) ? -1 : time.tv_sec * SECOND + time.tv_nsec;
}

void thread_nap(void)
{
    struct timespec span = to_timespec(5 * MICROSECOND);
    nanosleep(&span, NULL);
}
