#include "shim/calls/time/cpu_clock.h"

#include "shim/base/user_memory.h"
#include "shim/core/call/real.h"
#include "shim/core/call/wait.h"
#include "shim/core/thread/binding.h"

#define WATCH_PERIOD_MIN (100 * MICROSECOND)

/* Returns -1 if the thread is gone. One that polls its own clock must not do so under its lock: if
 * it were preempted there, a waiter of higher priority could not get in to lend it any. */
static ON_CALL_PATH Nanos time_of(int tid)
{
    if (tid == thread_current()->id)
        return cpu_time_read(g_current());
    Thread *thread = thread_lock_by_id(tid);
    if (!thread)
        return -1;
    Nanos time = cpu_time_read(thread_g(thread));
    lock_drop(&thread->lock);
    return time;
}

long sys_clock_gettime(Call *call)
{
    int tid = thread_of_clock(call->thread, (clockid_t)call->arg[0]);
    if (!tid)
        return real_call(call);
    Nanos time = time_of(tid);
    struct timespec value = to_timespec(time);
    return time < 0 ? -EINVAL : COPY_OUT(call->arg[1], value);
}

long sys_clock_getres(Call *call)
{
    if (thread_is_live_g(thread_of_clock(call->thread, (clockid_t)call->arg[0])))
        call->arg[0] = CLOCK_THREAD_CPUTIME_ID;
    return real_call(call);
}

/* A thread's clock runs no faster than the wall's, so sleeping for what is left is never late. */
long cpu_clock_sleep(Call *call)
{
    clockid_t clock = (clockid_t)call->arg[0];
    int tid = clock < 0 ? thread_of_clock(call->thread, clock) : 0;
    if (!tid)
        return real_call_as(call, CALL_BLOCKS);
    bool is_absolute = call->arg[1] & TIMER_ABSTIME;
    Nanos until, now = tid == PEEK(call->thread->tid) ? -1 : time_of(tid);
    long error = timespec_read(call->arg[2], &until);
    if (error || now < 0)
        return error ? error : -EINVAL;
    if (!is_absolute)
        until = nanos_min(until, FOREVER - now) + now;
    while (now < until && error != -EINTR) {
        error = thread_wait(call->thread, deadline_after(nanos_max(until - now, WATCH_PERIOD_MIN)));
        now = nanos_max(now, time_of(tid));
    }
    if (now >= until)
        return 0;
    struct timespec left = to_timespec(until - now);
    return !is_absolute && call->arg[3] && COPY_OUT(call->arg[3], left) ? -EFAULT : -EINTR;
}
