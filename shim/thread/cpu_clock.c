#include "shim/thread/cpu_clock.h"

#include <sys/resource.h>

#include "runtime/cpu_time.h"
#include "shim/thread/identity.h"
#include "shim/thread/wait.h"

/* A negative clock is a complemented id above these bits. */
enum { CLOCK_KIND = 3, CLOCK_OF_DESCRIPTOR = 3, CLOCK_PER_THREAD = 4, CLOCK_ID_SHIFT = 3 };

#define WATCH_PERIOD_MIN (100 * MICROSECOND)

int cpu_clock_owner(const Thread *caller, clockid_t clock)
{
    bool is_encoded =
        clock < 0 && clock & CLOCK_PER_THREAD && (clock & CLOCK_KIND) != CLOCK_OF_DESCRIPTOR;
    if (!is_encoded && clock != CLOCK_THREAD_CPUTIME_ID)
        return 0;
    int tid = is_encoded ? ~(clock >> CLOCK_ID_SHIFT) : 0;
    return tid ? tid : PEEK(caller->tid);
}

/* Returns -1 if the thread is gone. */
static Nanos time_of(int tid)
{
    Thread *thread = thread_lock_by_id(tid);
    if (!thread)
        return -1;
    Nanos time = cpu_time_read(&thread->g);
    lock_drop(&thread->lock);
    return time;
}

long sys_clock_gettime(Call *call)
{
    int tid = cpu_clock_owner(call->thread, (clockid_t)call->arg[0]);
    if (!tid)
        return real_call(call);
    Nanos time = time_of(tid);
    struct timespec value = to_timespec(time);
    return time < 0 ? -EINVAL : COPY_OUT(call->arg[1], value);
}

long sys_clock_getres(Call *call)
{
    if (identity_is_live_g(cpu_clock_owner(call->thread, (clockid_t)call->arg[0])))
        call->arg[0] = CLOCK_THREAD_CPUTIME_ID;
    return real_call(call);
}

/* A thread's clock runs no faster than the wall's, so sleeping for what is left is never late. */
long cpu_clock_sleep(Call *call)
{
    clockid_t clock = (clockid_t)call->arg[0];
    int tid = clock < 0 ? cpu_clock_owner(call->thread, clock) : 0;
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

/* All of a Thread's time counts as user time, and its faults and I/O are not kept apart. */
long sys_getrusage(Call *call)
{
    struct rusage shared = {0};
    if ((int)call->arg[0] != RUSAGE_THREAD)
        return real_call(call);
    TRY(call->thread, getrusage, RUSAGE_THREAD, (long)&shared);
    Nanos time = cpu_time_read(&call->thread->g);
    struct rusage own = PEEK(call->thread->bound) ? shared : (struct rusage){0};
    own.ru_utime = (struct timeval){time / SECOND, time % SECOND / MICROSECOND};
    own.ru_stime = (struct timeval){0};
    own.ru_maxrss = shared.ru_maxrss;
    own.ru_nvcsw += PEEK(call->thread->g.parks);
    return COPY_OUT(call->arg[1], own);
}
