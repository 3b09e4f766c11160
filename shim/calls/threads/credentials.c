/* glibc's wrappers promise to change every thread, so they reach every kernel thread, weft's own
 * too. A raw call changes one thread, so it binds that Thread, which then has credentials of its
 * own. It shares again once its ids, groups and capabilities are back to what the others have.
 *
 * The other kernel threads share one set of credentials, and must never keep what every Thread has
 * given up. So some Thread always shares that set too. When the last such Thread makes a raw call,
 * they all follow it. When it ends, they copy one of those that are left. */
#include "shim/calls/threads/credentials.h"

#include <linux/prctl.h>

#include "shim/base/libc.h"
#include "shim/calls/threads/privileges.h"
#include "shim/core/signal/action.h"
#include "shim/core/signal/deliver.h"
#include "shim/core/signal/state.h"
#include "shim/core/thread/binding.h"
#include "shim/core/thread/m_local.h"

/* A Thread that keeps changing its ids, as in a file server, is quicker if it stays bound. */
enum { MOST_COMPARISONS = 16 };

typedef struct Change {
    const Call *call;
    long result;
    _Atomic bool was_refused;
} Change;

static PER_RUN struct {
    Lock lock; /* Guards who has credentials of their own. Take it before any Thread's. */
    _Atomic bool may_differ;
    _Atomic bool may_differ_if_sealed; /* The kernel spreads no_new_privs along with a filter. */
    bool were_copied;
    bool are_beyond_comparison; /* The shared ones have had a change that Privileges may miss. */
} credentials;

/* What is known of an M that is a home. */
typedef struct Standing {
    bool is_apart;  /* Its Thread has credentials of its own. */
    bool is_ending; /* It will run nothing more of the program's. */
} Standing;

DEFINE_PART(Standing, standing_in, MLocal, parts.credentials)

static bool *has_own_credentials(M *m)
{
    return &standing_in(m_local(m))->is_apart;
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

/* A copy may have lacked the right to be exact. That matters only where the program runs. A home
 * outlasts the join of its Thread, and must not then refuse on that Thread's behalf. */
static void follow(void *arg)
{
    Change *change = arg;
    if (standing_in(m_local(m_current()))->is_ending)
        return;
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

static bool is_other_sharer(Thread *thread, void *self)
{
    return thread != self && !(thread_bound(thread) & BOUND_CREDENTIALS);
}

static bool is_last_sharer(Thread *thread)
{
    return !(thread_bound(thread) & BOUND_CREDENTIALS) && !thread_find(is_other_sharer, thread);
}

static void read_for_comparison(void *privileges)
{
    privileges_read_for_comparison(privileges);
}

static bool has_put_back(Thread *thread)
{
    if (thread_bound(thread) & (BOUND_STATE | BOUND_FILTER) || credentials.are_beyond_comparison ||
        binding_of(thread)->id_changes == MOST_COMPARISONS || SYS(prctl, PR_GET_SECCOMP))
        return false;
    binding_of(thread)->id_changes++;
    Privileges *own = pages_map(2 * sizeof *own), *shared = own + 1;
    if (!own)
        return false;
    privileges_read_for_comparison(own);
    cross_call(sysmon_m(), read_for_comparison, shared);
    bool are_same = privileges_are_same(own, shared);
    pages_unmap(own, 2 * sizeof *own);
    return are_same;
}

/* Only a Thread that is bound for `reason`, and at home, may come to differ from the others.
 * Returns whether it is now free of that reason. */
static bool change_one(Thread *thread, Change *change, unsigned reason, bool was_bound)
{
    bool is_free = !was_bound;
    lock_take(&credentials.lock);
    if (is_last_sharer(thread)) {
        credentials.are_beyond_comparison |= reason != BOUND_IDS;
        cross_call_all(lead, follow_if_sharing, change);
    } else if (!(thread_bound(thread) & reason) || home_of(thread_g(thread)) != m_current()) {
        change->result = RESTART_ALWAYS; /* Another Thread has just become a sharer. */
    } else if (!lead(change)) {
        is_free = has_put_back(thread);
        bind_mark(thread, BOUND_CREDENTIALS, !is_free);
        *has_own_credentials(m_current()) = !is_free;
    }
    lock_drop(&credentials.lock);
    return is_free;
}

/* Such calls are how a program asks, or makes sure of what a container has set already. */
static bool changes_nothing(const Call *call)
{
    const long *arg = call->arg;
    if (call->number == SYS_setfsuid || call->number == SYS_setfsgid)
        return (uint32_t)arg[0] == UINT32_MAX ||
               (uint32_t)arg[0] == arch_syscall(call->number, UINT32_MAX, 0, 0, 0, 0, 0);
    switch (call->number == SYS_prctl ? (int)arg[0] : 0) {
    case PR_SET_KEEPCAPS:
        return SYS(prctl, PR_GET_KEEPCAPS) == arg[1];
    case PR_SET_SECUREBITS:
        return SYS(prctl, PR_GET_SECUREBITS) == arg[1];
    case PR_SET_NO_NEW_PRIVS:
        return SYS(prctl, PR_GET_NO_NEW_PRIVS) == 1;
    case PR_CAPBSET_DROP:
        return SYS(prctl, PR_CAPBSET_READ, arg[1]) == 0;
    default:
        return false;
    }
}

/* With the lock, no other Thread changes the shared credentials between the look and the call. */
static bool try_in_place(const Call *call, long *result)
{
    lock_take(&credentials.lock);
    bool is_harmless = changes_nothing(call);
    if (is_harmless)
        *result = apply(call);
    lock_drop(&credentials.lock);
    return is_harmless;
}

long sys_set_own_credentials(Call *call)
{
    Thread *thread = call->thread;
    Change change = {.call = call};
    if (!thread_bound(thread) && try_in_place(call, &change.result))
        return change.result;
    /* Sets this and then looks for Threads; credentials_note_exit follows the reverse. */
    credentials.may_differ = true;
    if (call->number != SYS_prctl || call->arg[0] != PR_SET_NO_NEW_PRIVS)
        credentials.may_differ_if_sealed = true;
    unsigned reason = call->number == SYS_prctl || call->number == SYS_landlock_restrict_self
                          ? BOUND_STATE
                          : BOUND_IDS;
    bool was_bound = thread_bound(thread) & reason;
    if (!was_bound && !is_last_sharer(thread) && bind_by_id(PEEK(thread->tid), reason) < 0)
        return -EAGAIN;
    home_settle();
    if (change_one(thread, &change, reason, was_bound))
        bind_undo(thread, reason);
    return change.result;
}

long sys_set_credentials(Call *call)
{
    Change change = {.call = call};
    if (!libc_is_wrapper(frame_pc(call->frame)))
        return sys_set_own_credentials(call);
    lock_take(&credentials.lock);
    cross_call_all(lead, follow, &change);
    lock_drop(&credentials.lock);
    return change.was_refused ? abort_process(call->thread) : change.result;
}

/* Each kernel thread that makes the call gets its own domain, so the Thread must stay on one. */
long sys_landlock_restrict_self(Call *call)
{
    return bind_by_id(PEEK(call->thread->tid), BOUND_STATE) < 0 ? -EAGAIN
                                                                : sys_set_own_credentials(call);
}

bool credentials_bind_new_thread(Thread *child, Thread *parent, uint64_t unshared)
{
    unsigned reasons = thread_bound(parent) & BOUND_INHERITED; /* Before the pins. */
    if (reasons)
        home_settle();
    lock_take(&credentials.lock);
    reasons &= thread_bound(parent); /* It may have become a sharer again. */
    bool is_bound = bind_new_thread(child, reasons, unshared);
    if (is_bound)
        *has_own_credentials(home_of(thread_g(child))) = thread_bound(child) & BOUND_CREDENTIALS;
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

static void assume_here(void *privileges)
{
    assume_if_sharing(privileges);
}

static void share_those_of(Thread *model, Privileges *privileges)
{
    M *home = home_of(thread_g(model));
    if (thread_bound(model) & BOUND_FILTER)
        privileges_guess(privileges, m_tid(home));
    else
        cross_call(home, read_here, privileges);
    cross_call_all(assume_if_sharing, assume_here, privileges);
    bind_mark(model, BOUND_CREDENTIALS, false);
    *has_own_credentials(home) = false;
}

/* Every sharer copies `model` or, if that is NULL, the leader copies a sharer. */
static void mend(void *model)
{
    Privileges *privileges;
    while (!(privileges = pages_map(sizeof *privileges)))
        thread_nap();
    credentials.were_copied = credentials.are_beyond_comparison = true;
    if (model) {
        share_those_of(model, privileges);
    } else {
        cross_call(sysmon_m(), read_here, privileges);
        cross_call(m_leader(), assume_here, privileges);
    }
    pages_unmap(privileges, sizeof *privileges);
}

/* The model's lock is taken here, since sysmon must never wait for a Thread's. */
static void mend_after_exit(Thread *ended)
{
    /* Unless it is filtered, the leader outlives the first Thread, and then serves the others. */
    bool is_leader_apart = ended == thread_first && *has_own_credentials(m_leader()) &&
                           !(thread_bound(thread_first) & BOUND_FILTER);
    if (is_leader_apart)
        *has_own_credentials(m_leader()) = false;
    if (thread_find(is_other_sharer, ended)) {
        if (is_leader_apart)
            mend(NULL);
        return;
    }
    for (Thread *model; (model = thread_find_other(ended));) {
        if ((model = thread_lock_by_id(model->id))) {
            run_unfiltered(mend, model);
            lock_drop(&model->lock);
            return;
        }
    }
}

/* A filter may forbid the calls that copy credentials. The leader goes on unless it has one. */
void credentials_begin_exit(Thread *thread)
{
    unsigned bound = thread_bound(thread);
    if (LIKELY(!(bound & (BOUND_FILTER | BOUND_CREDENTIALS))))
        return;
    Standing *home = standing_in(m_local(home_of(thread_g(thread))));
    lock_take(&credentials.lock);
    home->is_apart |= bound & BOUND_FILTER && !is_sealed();
    home->is_ending = thread != thread_first;
    lock_drop(&credentials.lock);
}

void credentials_note_exit(Thread *thread)
{
    if (LIKELY(!credentials.may_differ) || (is_sealed() && !credentials.may_differ_if_sealed))
        return;
    lock_take(&credentials.lock);
    mend_after_exit(thread);
    lock_drop(&credentials.lock);
}
