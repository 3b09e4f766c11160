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

/* So many Threads keep theirs for life, and so can stay there from one child to the next. */
enum { LASTING_MAX = 16 };

typedef struct Parenthood {
    bool holds_home, is_lasting;
} Parenthood;

DEFINE_PART(Parenthood, parenthood_of, Thread, parts.children)

static PER_RUN _Atomic unsigned lasting_count;

bool children_hold_home(Thread *thread)
{
    Parenthood *own = parenthood_of(thread);
    lock_take(&thread->lock);
    own->holds_home = own->holds_home || home_hold(thread_g(thread), HOME_CLEAN);
    lock_drop(&thread->lock);
    return own->holds_home;
}

/* The first Thread's home is needed for the service. */
bool children_keep_home(Thread *thread)
{
    Parenthood *own = parenthood_of(thread);
    if (!own->is_lasting && thread != thread_first && lasting_count < LASTING_MAX) {
        own->is_lasting = true;
        lasting_count++;
    }
    return own->is_lasting;
}

void children_reap(Thread *thread)
{
    if (UNLIKELY(parenthood_of(thread)->is_lasting))
        lasting_count--;
}

static void look_for_children(void *has_children)
{
    *(bool *)has_children =
        SYS(waitid, P_ALL, 0, NULL, WEXITED | WNOHANG | WNOWAIT | __WNOTHREAD | __WALL) != -ECHILD;
}

static void release_home_if_childless(Thread *thread)
{
    Parenthood *own = parenthood_of(thread);
    bool has_children = true;
    if (own->holds_home && !own->is_lasting && thread != thread_first && !thread_bound(thread))
        cross_call(home_of(thread_g(thread)), look_for_children, &has_children);
    if (has_children)
        return;
    lock_take(&thread->lock);
    own->holds_home = false;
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
    if (result > 0 || (!result && call->number == SYS_waitid) ||
        (result == -ECHILD && !(options & WNOHANG))) {
        process_route_arrivals(); /* SIGCHLD is due before the call returns. */
        release_home_if_childless(call->thread);
        leader_forget_check();
        leader_check_soon(call->thread);
    }
    return result;
}
