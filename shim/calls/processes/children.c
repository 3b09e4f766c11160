/* A Thread forks on its home, and keeps the home while it has children: the kernel sends a child
 * its parent-death signal when the kernel thread that made it ends. */
#include "shim/calls/processes/children.h"

#include <sys/wait.h>

#include "shim/base/user_memory.h"
#include "shim/core/call/bound_call.h"
#include "shim/core/call/real.h"
#include "shim/core/hidden/hidden.h"
#include "shim/core/signal/process.h"
#include "shim/core/thread/binding.h"
#include "shim/core/thread/leader.h"

/* Whether the Thread holds its home for that. */
DEFINE_PART(bool, is_parent, Thread, parts.children)

bool children_hold_home(Thread *thread)
{
    lock_take(&thread->lock);
    *is_parent(thread) = *is_parent(thread) || home_hold(thread_g(thread), HOME_CLEAN);
    lock_drop(&thread->lock);
    return *is_parent(thread);
}

static void look_for_children(void *has_children)
{
    *(bool *)has_children =
        SYS(waitid, P_ALL, 0, NULL, WEXITED | WNOHANG | WNOWAIT | __WNOTHREAD | __WALL) != -ECHILD;
}

static void release_home_if_childless(Thread *thread)
{
    bool has_children = true;
    if (*is_parent(thread) && thread != thread_first && !thread_bound(thread))
        cross_call(home_of(thread_g(thread)), look_for_children, &has_children);
    if (has_children)
        return;
    lock_take(&thread->lock);
    *is_parent(thread) = false;
    home_release(thread_g(thread), true);
    lock_drop(&thread->lock);
}

static bool has_reaped_helper(const Call *call, long result)
{
    int pid = (int)result;
    if (call->number == SYS_waitid && !result)
        COPY_IN(pid, call->arg[2] + offsetof(siginfo_t, si_pid));
    return hidden_claim_helper(pid);
}

long sys_wait(Call *call)
{
    long options = call->arg[call->number == SYS_waitid ? 3 : 2];
    if (options & WNOHANG)
        call->kind = CALL_BRIEF;
    long result;
    do
        result = options & __WNOTHREAD ? bind_call_at_home(call) : real_call(call);
    while (UNLIKELY(options & (__WALL | __WCLONE)) && has_reaped_helper(call, result));
    if (result > 0 || (!result && call->number == SYS_waitid)) {
        process_route_arrivals(); /* SIGCHLD is due before the call returns. */
        release_home_if_childless(call->thread);
        leader_forget_check();
        leader_check_soon(call->thread);
    }
    return result;
}
