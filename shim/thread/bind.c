#include "shim/thread/bind.h"

#include <linux/sched.h>

#include "runtime/home.h"
#include "runtime/kick.h"
#include "runtime/park.h"
#include "shim/signal/service.h"

#define SETTLING_LIMIT SECOND

bool bind_locked(Thread *thread, unsigned reason)
{
    if (reason & BOUND_FILTER)
        monopoly_forbid();
    if (!PEEK(thread->bound)) {
        if ((thread == thread_first && !home_relieve_leader()) ||
            !home_hold(&thread->g, HOME_CLEAN))
            return false;
        home_pin(&thread->g);
    }
    if (!atomic_fetch_or(&thread->bound, reason) && thread != thread_current()) {
        kick_g(&thread->g, ATTENTION_PREEMPT);
        g_wake(&thread->g);
    }
    return true;
}

long bind_by_id(int tid, unsigned reason)
{
    Thread *thread = thread_lock_by_id(tid);
    if (!thread)
        return -ESRCH;
    long home = bind_locked(thread, reason) ? PEEK(PEEK(thread->g.home)->tid) : -EAGAIN;
    lock_drop(&thread->lock);
    home_settle();
    return home;
}

void bind_undo(Thread *thread, unsigned reason)
{
    lock_take(&thread->lock);
    bool is_free = !(atomic_fetch_and(&thread->bound, ~reason) & ~reason);
    lock_drop(&thread->lock);
    if (!is_free)
        return;
    home_unpin();
    lock_take(&thread->lock);
    home_release(&thread->g, true);
    lock_drop(&thread->lock);
}

long bind_for_call(Call *call, unsigned reason)
{
    Thread *thread = call->thread;
    unsigned added = reason & ~atomic_load(&thread->bound); /* Before the pins. */
    if (added && bind_by_id(PEEK(thread->tid), reason) < 0)
        return -EAGAIN;
    home_settle();
    long result = real_call(call);
    if (added && is_error(result))
        bind_undo(thread, added);
    return result;
}

static void unshare_errand(void *flags)
{
    *(long *)flags = SYS(unshare, *(long *)flags);
}

bool bind_new_thread(Thread *child, unsigned reasons, uint64_t unshared)
{
    long outcome = (long)unshared;
    M *home = home_hold(&child->g, reasons ? HOME_INHERITED : HOME_CLEAN);
    if (!home)
        return false;
    if (unshared) {
        kick_errand(home, unshare_errand, &outcome);
        reasons |= BOUND_STATE | (unshared & CLONE_FILES ? BOUND_FILES : 0);
    }
    if (outcome) {
        home_release(&child->g, false);
        return false;
    }
    home_pin(&child->g);
    child->bound = reasons;
    return true;
}

bool bind_all(unsigned reason)
{
    for (bool has_bound = true; has_bound;) {
        has_bound = false;
        FOR_EACH_THREAD (thread) {
            if (PEEK(thread->bound) & reason)
                continue;
            if (bind_by_id(PEEK(thread->tid), reason) == -EAGAIN)
                return false;
            has_bound = true;
        }
    }
    /* A Thread in a real call stays on its worker until the call ends, but holds no P for long. */
    for (Nanos until = clock_now() + SETTLING_LIMIT;
         sched.idle_p_count < sched.config.procs && clock_now() < until;)
        thread_nap();
    return true;
}

long bind_call_at_home(Call *call)
{
    G *g = &call->thread->g;
    if (!PEEK(g->home))
        return real_call(call);
    if (call->thread == thread_first && call->kind == CALL_BLOCKS)
        home_relieve_leader();
    home_visit();
    long result = real_call(call);
    home_unpin();
    return result;
}

long sys_binding(Call *call)
{
    return bind_for_call(call, BOUND_STATE);
}

long sys_binding_privately(Call *call)
{
    return bind_for_call(call, BOUND_PRIVATE);
}
