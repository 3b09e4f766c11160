#include "shim/calls/time/sleep.h"

#include "shim/base/user_memory.h"
#include "shim/calls/time/cpu_clock.h"
#include "shim/core/call/real.h"
#include "shim/core/call/wait.h"
#include "shim/core/signal/state.h"
#include "shim/core/thread/binding.h"

static long sleep_until(Call *call, Deadline deadline, Nanos span)
{
    Thread *thread = call->thread;
    struct timespec at = to_timespec(deadline.at);
    const long args[6] = {deadline.clock, TIMER_ABSTIME, (long)&at};
    long result = DIRECT_CALL_CUT;
    if (call->number == SYS_clock_nanosleep && call_prefers_direct_sleep(span) &&
        !thread_bound(thread))
        result = real_call_with(thread, SYS_clock_nanosleep, args, CALL_DIRECT);
    call_note_wait();
    if (result != DIRECT_CALL_CUT)
        return is_restart(result) ? -EINTR : result;
    while (!(result = thread_wait(thread, deadline))) {
    }
    return result == -ETIMEDOUT ? 0 : result;
}

static long sleep_for(Call *call, long request, long remainder)
{
    Nanos span;
    long result = timespec_read(request, &span);
    if (result)
        return result;
    Deadline deadline = deadline_after(span);
    if (!sleep_until(call, deadline, span))
        return 0;
    struct timespec left = to_timespec(deadline_remaining(deadline));
    return remainder && COPY_OUT(remainder, left) ? -EFAULT : -EINTR;
}

long sys_nanosleep(Call *call)
{
    return sleep_for(call, call->arg[0], call->arg[1]);
}

long sys_clock_nanosleep(Call *call)
{
    Deadline deadline = {.clock = (clockid_t)call->arg[0]};
    bool is_absolute = call->arg[1] & TIMER_ABSTIME;
    if (deadline.clock != CLOCK_MONOTONIC && deadline.clock != CLOCK_REALTIME &&
        deadline.clock != CLOCK_TAI && !(deadline.clock == CLOCK_BOOTTIME && is_absolute))
        return cpu_clock_sleep(call);
    if (!is_absolute)
        return sleep_for(call, call->arg[2], call->arg[3]);
    long error = timespec_read(call->arg[2], &deadline.at);
    return error ? error : sleep_until(call, deadline, deadline_remaining(deadline));
}

long sys_sched_yield(Call *call)
{
    (void)call;
    g_yield();
    return 0;
}
