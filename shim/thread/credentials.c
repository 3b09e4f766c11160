/* glibc's wrappers promise to change every thread, so they reach every kernel thread, weft's own
 * too. A raw call changes one thread, so it binds that Thread, which then has credentials of its
 * own.
 *
 * The other kernel threads share one set of credentials, and must never keep what every Thread has
 * given up. So some Thread always shares that set too. When the last such Thread makes a raw call,
 * they all follow it. When it ends, they copy one of those that are left. */
#include "shim/thread/credentials.h"

#include "runtime/home.h"
#include "runtime/kick.h"
#include "runtime/sysmon.h"
#include "shim/gate/annex.h"
#include "shim/signal/action.h"
#include "shim/signal/deliver.h"
#include "shim/start/libc.h"
#include "shim/thread/bind.h"
#include "shim/thread/privileges.h"

typedef struct Change {
    const Call *call;
    long result;
    _Atomic bool was_refused;
} Change;

static PER_RUN struct {
    Lock lock; /* Guards who has credentials of their own. Take it before any Thread's. */
    _Atomic bool may_differ;
    bool were_copied;
} credentials;

static bool *has_own_credentials(M *m)
{
    return &annex_of(m)->has_own_credentials;
}

static long apply(const Call *call)
{
    const long *arg = call->arg;
    return arch_syscall(call->number, arg[0], arg[1], arg[2], arg[3], arg[4], 0);
}

static long lead(void *arg)
{
    Change *change = arg;
    return is_error(change->result = apply(change->call));
}

/* A copy may have lacked the right to be exact. That matters only where the program runs. */
static void follow(void *arg)
{
    Change *change = arg;
    if (is_error(apply(change->call)) && (!credentials.were_copied || m_running(m_current())))
        change->was_refused = true;
}

static void follow_if_sharing(void *change)
{
    if (!*has_own_credentials(m_current()))
        follow(change);
}

/* As glibc does. If a handler returns, the call is made again, and then the signal is fatal. */
static long abort_process(Thread *thread)
{
    static PER_RUN _Atomic bool has_tried;
    if (atomic_exchange(&has_tried, true))
        action_reset(SIGABRT);
    deliver_force(thread, &(siginfo_t){.si_signo = SIGABRT, .si_code = SI_TKILL});
    return RESTART_ALWAYS;
}

static bool is_other(Thread *thread, void *self)
{
    return thread != self;
}

static bool is_other_sharer(Thread *thread, void *self)
{
    return thread != self && !(PEEK(thread->bound) & BOUND_CREDENTIALS);
}

static bool is_last_sharer(Thread *thread)
{
    return !(PEEK(thread->bound) & BOUND_CREDENTIALS) && !thread_find(is_other_sharer, thread);
}

/* At home, unless it is the last sharer. Returns whether it now has credentials of its own. */
static bool change_one(Thread *thread, Change *change)
{
    lock_take(&credentials.lock);
    bool is_last = is_last_sharer(thread);
    bool is_own = !is_last && !lead(change);
    if (is_last)
        kick_everyone(lead, follow_if_sharing, change);
    if (is_own) {
        thread->bound |= BOUND_CREDENTIALS;
        *has_own_credentials(m_current()) = true;
    }
    lock_drop(&credentials.lock);
    return is_own;
}

long sys_set_own_credentials(Call *call)
{
    Thread *thread = call->thread;
    Change change = {.call = call};
    /* Sets this and then looks for Threads; credentials_note_exit follows the reverse. */
    credentials.may_differ = true;
    /* The last sharer stays so, for only it can make another. */
    bool must_bind = !(PEEK(thread->bound) & BOUND_STATE) && !is_last_sharer(thread);
    if (must_bind && bind_by_id(PEEK(thread->tid), BOUND_STATE) < 0)
        return -EAGAIN;
    home_settle();
    if (!change_one(thread, &change) && must_bind)
        bind_undo(thread, BOUND_STATE);
    return change.result;
}

long sys_set_credentials(Call *call)
{
    Change change = {.call = call};
    if (!libc_is_wrapper(frame_pc(call->frame)))
        return sys_set_own_credentials(call);
    lock_take(&credentials.lock);
    kick_everyone(lead, follow, &change);
    lock_drop(&credentials.lock);
    return change.was_refused ? abort_process(call->thread) : change.result;
}

/* Each kernel thread that makes the call gets a domain of its own, so the Thread must stay on one.
 */
long sys_landlock_restrict_self(Call *call)
{
    return bind_by_id(PEEK(call->thread->tid), BOUND_STATE) < 0 ? -EAGAIN
                                                                : sys_set_own_credentials(call);
}

bool credentials_bind_new_thread(Thread *child, Thread *parent, uint64_t unshared)
{
    unsigned reasons = atomic_load(&parent->bound) & BOUND_INHERITED; /* Before the pins. */
    if (reasons)
        home_settle();
    lock_take(&credentials.lock);
    reasons &= PEEK(parent->bound); /* It may have become a sharer again. */
    bool is_bound = bind_new_thread(child, reasons, unshared);
    if (is_bound)
        *has_own_credentials(PEEK(child->g.home)) = PEEK(child->bound) & BOUND_CREDENTIALS;
    lock_drop(&credentials.lock);
    return is_bound;
}

static void read_here(void *privileges)
{
    privileges_read(privileges);
}

static long assume_if_sharing(void *privileges)
{
    if (!*has_own_credentials(m_current()))
        privileges_assume(privileges);
    return 0;
}

static void assume_errand(void *privileges)
{
    assume_if_sharing(privileges);
}

/* Returns false if `model` has ended meanwhile. */
static bool share_those_of(Thread *model, Privileges *privileges)
{
    if (!(model = thread_lock_by_id(PEEK(model->tid))))
        return false;
    M *home = PEEK(model->g.home);
    if (PEEK(model->bound) & BOUND_FILTER)
        privileges_guess(privileges, PEEK(home->tid));
    else
        kick_errand(home, read_here, privileges);
    kick_everyone(assume_if_sharing, assume_errand, privileges);
    model->bound &= ~BOUND_CREDENTIALS;
    *has_own_credentials(home) = false;
    lock_drop(&model->lock);
    return true;
}

static void mend_after_exit(void *ended)
{
    /* The leader outlives the first Thread, and then serves the others. */
    bool is_leader_apart = ended == thread_first && *has_own_credentials(sched.leader);
    bool has_sharer = thread_find(is_other_sharer, ended);
    if (has_sharer && !is_leader_apart)
        return;
    Privileges *privileges;
    while (!(privileges = pages_map(sizeof *privileges)))
        thread_nap();
    credentials.were_copied = true;
    if (is_leader_apart)
        *has_own_credentials(sched.leader) = false;
    if (has_sharer) {
        kick_errand(sysmon_m(), read_here, privileges);
        kick_errand(sched.leader, assume_errand, privileges);
    }
    for (Thread *model; !has_sharer && (model = thread_find(is_other, ended));)
        has_sharer = share_those_of(model, privileges);
    pages_unmap(privileges, sizeof *privileges);
}

void credentials_note_exit(Thread *thread)
{
    if (LIKELY(!credentials.may_differ))
        return;
    lock_take(&credentials.lock);
    run_unfiltered(mend_after_exit, thread);
    lock_drop(&credentials.lock);
}
