#include "shim/thread/wait.h"

#include "runtime/chaos.h"
#include "runtime/park.h"
#include "runtime/ready.h"
#include "runtime/sched.h"
#include "shim/signal/deliver.h"
#include "shim/thread/cpu_clock.h"

/* The kernel's timer slack keeps a loop of tiny sleeps from becoming a spin, and so does this. */
#define SLEEP_MIN (20 * MICROSECOND)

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

long thread_wait(Thread *thread, Deadline deadline)
{
    if (signal_is_due(thread))
        return -EINTR;
    chaos_window();
    if (deadline.clock == CLOCK_MONOTONIC || deadline.at == FOREVER)
        return g_park(deadline.at) ? -ETIMEDOUT : 0;
    /* The deadline's own clock has the last word, since it may have been set back. */
    Nanos remaining = deadline_remaining(deadline);
    if (!remaining)
        return -ETIMEDOUT;
    g_park(deadline_after(remaining).at);
    return 0;
}

void thread_wake_all(void)
{
    GList woken = {0};
    FOR_EACH_THREAD (thread)
        g_wake_onto(&thread->g, &woken);
    ready_all(&woken);
}

static long sleep_until(Thread *thread, Deadline deadline)
{
    long result;
    while (!(result = thread_wait(thread, deadline))) {
    }
    return result == -ETIMEDOUT ? 0 : result;
}

static long sleep_for(Thread *thread, long request, long remainder)
{
    Nanos span;
    long result = timespec_read(request, &span);
    if (result)
        return result;
    Deadline deadline = deadline_after(nanos_max(span, SLEEP_MIN));
    if (!sleep_until(thread, deadline))
        return 0;
    struct timespec left = to_timespec(nanos_min(span, deadline_remaining(deadline)));
    return remainder && COPY_OUT(remainder, left) ? -EFAULT : -EINTR;
}

long sys_nanosleep(Call *call)
{
    return sleep_for(call->thread, call->arg[0], call->arg[1]);
}

long sys_clock_nanosleep(Call *call)
{
    Deadline deadline = {.clock = (clockid_t)call->arg[0]};
    bool is_absolute = call->arg[1] & TIMER_ABSTIME;
    if (deadline.clock != CLOCK_MONOTONIC && deadline.clock != CLOCK_REALTIME &&
        deadline.clock != CLOCK_TAI && !(deadline.clock == CLOCK_BOOTTIME && is_absolute))
        return cpu_clock_sleep(call);
    if (!is_absolute)
        return sleep_for(call->thread, call->arg[2], call->arg[3]);
    long error = timespec_read(call->arg[2], &deadline.at);
    return error ? error : sleep_until(call->thread, deadline);
}

long sys_sched_yield(Call *call)
{
    (void)call;
    g_yield();
    return 0;
}
