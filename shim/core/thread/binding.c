#include "shim/core/thread/binding.h"

#include <linux/sched.h>

#include "shim/core/hidden/hidden.h"
#include "shim/core/thread/ids.h"
#include "shim/core/thread/slack.h"

#define SETTLING_LIMIT SECOND
#define MAKING_PERIOD (50 * MICROSECOND)

PER_RUN _Atomic bool process_is_sealed;

/* The first Thread lets its signals in when it next looks for one; see sealed.h. */
static void open_leader(void)
{
    *thread_attention(thread_first) |= ATTENTION_SIGNAL;
}

static void note_cause(Thread *thread, BindCause cause)
{
    binding_of(thread)->cause = cause;
    bind_cause_counts[cause]++;
}

/* Scheduling that no call of the program's changed was changed from outside; see leader.h. */
static BindCause find_cause(unsigned reason)
{
    G *caller = m_running(m_current());
    if (reason & BOUND_INHERITING)
        return CAUSE_INHERITING;
    return bind_cause_of_call(caller ? PEEK(g_context(caller)->last_call) : 0,
                              reason & BOUND_SCHEDULING ? CAUSE_FROM_OUTSIDE : CAUSE_OTHER);
}

bool bind_locked(Thread *thread, unsigned reason)
{
    if (reason & BOUND_FILTER) {
        monopoly_forbid();
        run_pages_note_filter();
    }
    if (reason & BOUND_FILES)
        hidden_stay();
    if (!thread_bound(thread)) {
        if ((thread == thread_first && !home_relieve_leader()) ||
            !home_hold(thread_g(thread), HOME_CLEAN))
            return false;
        slack_bring_home(thread);
        home_pin(thread_g(thread));
        note_cause(thread, find_cause(reason));
    }
    bool is_new = !atomic_fetch_or(&binding_of(thread)->reasons, reason);
    if (is_new && thread == thread_first)
        open_leader();
    if (is_new && thread != thread_current()) {
        kick_g(thread_g(thread), ATTENTION_PREEMPT);
        g_wake(thread_g(thread));
    }
    return true;
}

void bind_mark(Thread *thread, unsigned reason, bool holds)
{
    if (holds)
        binding_of(thread)->reasons |= reason;
    else
        binding_of(thread)->reasons &= ~reason;
}

static PER_RUN _Atomic bool has_priorities;

void bind_set_priority(Thread *thread, int priority)
{
    POKE(binding_of(thread)->priority, (int8_t)priority);
    if (priority)
        has_priorities = true;
}

bool bind_has_priorities(void)
{
    return PEEK(has_priorities);
}

void bind_first(unsigned reason)
{
    home_pin(thread_g(thread_first));
    note_cause(thread_first, CAUSE_AT_START);
    bind_mark(thread_first, reason, true);
    open_leader();
}

long bind_by_id(int tid, unsigned reason)
{
    Thread *thread = thread_lock_by_id(tid);
    if (!thread)
        return -ESRCH;
    long home = bind_locked(thread, reason) ? m_tid(home_of(thread_g(thread))) : -EAGAIN;
    lock_drop(&thread->lock);
    home_settle();
    return home;
}

void bind_undo(Thread *thread, unsigned reason)
{
    bind_undo_if(thread, reason, reason);
}

void bind_undo_if(Thread *thread, unsigned reasons, unsigned condition)
{
    lock_take(&thread->lock);
    bool is_free = thread_bound(thread) & condition &&
                   !(atomic_fetch_and(&binding_of(thread)->reasons, ~reasons) & ~reasons);
    if (is_free)
        bind_cause_counts[binding_of(thread)->cause]--;
    lock_drop(&thread->lock);
    if (!is_free)
        return;
    home_unpin();
    lock_take(&thread->lock);
    home_release(thread_g(thread), true);
    lock_drop(&thread->lock);
}

static void unshare_here(void *flags)
{
    *(long *)flags = SYS(unshare, *(long *)flags);
}

bool bind_new_thread(Thread *child, unsigned reasons, uint64_t unshared)
{
    long outcome = (long)unshared;
    M *home = home_hold(thread_g(child), reasons ? HOME_INHERITED : HOME_CLEAN);
    if (!home)
        return false;
    if (unshared & CLONE_FILES)
        hidden_stay();
    if (unshared) {
        cross_call(home, unshare_here, &outcome);
        reasons |= BOUND_STATE | (unshared & CLONE_FILES ? BOUND_FILES : 0);
    }
    if (outcome) {
        home_release(thread_g(child), false);
        return false;
    }
    home_pin(thread_g(child));
    note_cause(child, unshared ? CAUSE_UNSHARED : binding_of(thread_current())->cause);
    bind_set_priority(child, thread_priority(thread_current()));
    binding_of(child)->reasons = reasons;
    binding_of(child)->filters = binding_of(thread_current())->filters;
    return true;
}

bool bind_all(unsigned reason)
{
    Nanos deadline = clock_now() + SETTLING_LIMIT;
    for (bool has_bound = true; has_bound;) {
        has_bound = false;
        FOR_EACH_THREAD (thread) {
            if (thread_bound(thread) & reason)
                continue;
            if (bind_by_id(PEEK(thread->tid), reason) == -EAGAIN)
                return false;
            /* It sets this and then reads its reasons, so a later child inherits the new one. */
            while (binding_of(thread)->is_making)
                g_park(clock_now() + MAKING_PERIOD);
            has_bound = true;
        }
        /* A Thread that has yet to leave its worker may be making one that is not bound. One in a
         * real call stays until the call ends, but holds no P for long. */
        sched_await_idle(deadline);
    }
    return true;
}

void run_unfiltered(void (*job)(void *), void *arg)
{
    Thread *thread = thread_of(m_running(m_current()));
    if (thread && thread_bound(thread) & BOUND_FILTER)
        sysmon_run(job, arg);
    else
        job(arg);
}

int thread_stand_in(int tid)
{
    Thread *thread = tid >= THREAD_ID_MIN ? thread_lock_by_id(tid) : NULL;
    if (!thread)
        return tid;
    M *m = thread_bound(thread) ? home_of(thread_g(thread)) : sysmon_m();
    tid = m_tid(m);
    lock_drop(&thread->lock);
    return tid;
}

bool thread_is_live_g(int tid)
{
    return thread_stand_in(tid) != tid;
}
