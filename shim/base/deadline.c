#include "shim/base/deadline.h"

#include "runtime/sys.h"
#include "shim/base/user_memory.h"

static Nanos add_capped(Nanos a, Nanos b)
{
    return __builtin_add_overflow(a, b, &a) ? FOREVER : a;
}

Deadline deadline_after(Nanos span)
{
    return (Deadline){CLOCK_MONOTONIC, span == FOREVER ? FOREVER : add_capped(clock_now(), span)};
}

Nanos deadline_remaining(Deadline deadline)
{
    return nanos_max(0, deadline.at - clock_read(deadline.clock));
}

long timespec_read(long address, Nanos *time)
{
    struct timespec value;
    if (COPY_IN(value, address))
        return -EFAULT;
    if (value.tv_sec < 0 || value.tv_nsec < 0 || value.tv_nsec >= SECOND)
        return -EINVAL;
    *time = from_timespec(value);
    return 0;
}
