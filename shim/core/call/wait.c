#include "shim/core/call/wait.h"

#include "shim/core/signal/deliver.h"
#include "shim/core/thread/leader.h"

long thread_wait(Thread *thread, Deadline deadline)
{
    if (signal_is_due(thread))
        return -EINTR;
    if (deadline.at != FOREVER)
        leader_check_soon(thread);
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
        g_wake_onto(thread_g(thread), &woken);
    g_ready_all(&woken);
}
