/* Bound Threads: those that have changed what the kernel keeps for a thread, and so run on a home
 * until they put it back. On a G. */
#pragma once

#include "runtime/machine.h"
#include "shim/core/thread/bind_cause.h"
#include "shim/core/thread/thread.h"

/* Why a Thread runs on its home. */
enum {
    BOUND_SCHEDULING = 1, /* Affinity, policy or priority. */
    BOUND_STATE = 2,      /* Anything else that a new thread inherits. */
    BOUND_FILTER = 4,
    BOUND_FILES = 8,        /* It has a descriptor table of its own. */
    BOUND_CREDENTIALS = 16, /* Its own; see credentials.c. With BOUND_STATE or BOUND_IDS. */
    BOUND_IDLE = 32,        /* Its policy is SCHED_IDLE. Always with BOUND_SCHEDULING. */
    BOUND_PREFERENCES = 64, /* Memory policy or personality. */
    BOUND_IDS = 128,        /* User ids, group ids or capability sets. */
    BOUND_INHERITED = 255,
    BOUND_PRIVATE = 256,     /* State that a new thread does not inherit. */
    BOUND_STRICT = 512,      /* Its filter is seccomp's strict mode. */
    BOUND_WATCHED = 1024,    /* Its filter may kill its home; see watcher.c. */
    BOUND_INHERITING = 2048, /* It may be lent a priority; see inherit.c. */
    BOUND_NEEDLESSLY = 4096, /* With BOUND_SCHEDULING, once that has been put back. */
};

typedef struct Binding {
    _Atomic uint16_t reasons;
    _Atomic int8_t priority;  /* Its real-time priority, less that of the shared Ms. */
    _Atomic bool is_making;   /* A thread, at home; see bind_all. */
    _Atomic uint16_t filters; /* Which it has; see verdict.h. */
    BindCause cause;          /* Of the first reason. */
    uint8_t id_changes;       /* See credentials.c. */
} Binding;

DEFINE_PART(Binding, binding_of, Thread, parts.binding)

/* The BOUND_ reasons that hold. On any M. The caller sees the pins that go with them. */
static inline unsigned thread_bound(Thread *thread)
{
    return atomic_load(&binding_of(thread)->reasons);
}

static inline int thread_priority(Thread *thread)
{
    return PEEK(binding_of(thread)->priority);
}

void bind_set_priority(Thread *thread, int priority);

/* Whether any Thread has had a priority other than 0. On any M. */
bool bind_has_priorities(void);

/* Adds or removes a reason, for a Thread that stays bound either way. */
void bind_mark(Thread *thread, unsigned reason, bool holds);

/* At activation, before the scheduler starts: keeps the first Thread on the leader. */
void bind_first(unsigned reason);

/* Binds a Thread for one of the BOUND_ reasons. Returns its home's id, -ESRCH or -EAGAIN. */
long bind_by_id(int tid, unsigned reason);

/* The same with its lock held. It moves at its next switch or home_settle. */
bool bind_locked(Thread *thread, unsigned reason);

/* Frees the calling Thread of a reason that turned out not to hold. */
void bind_undo(Thread *thread, unsigned reason);

/* The same, if it still has the reason `condition` once its lock is held. */
void bind_undo_if(Thread *thread, unsigned reasons, unsigned condition);

/* Gives a Thread that has not started a home with its parent's state. If the parent is bound for
 * any inherited `reasons`, it must be at home. */
bool bind_new_thread(Thread *child, unsigned reasons, uint64_t unshared);

/* Bracket the making of a thread, from before its parent's reasons are read until it can be found.
 */
static inline void bind_begin_making(Thread *parent)
{
    if (UNLIKELY(home_of(thread_g(parent)) == m_current() || thread_bound(parent)))
        binding_of(parent)->is_making = true;
}

static inline void bind_end_making(Thread *parent)
{
    /* Pairs with bind_all. */
    atomic_store_explicit(&binding_of(parent)->is_making, false, memory_order_release);
}

/* Binds every Thread, and waits for the Ps to fall idle. Returns false if homes ran out. */
bool bind_all(unsigned reason);

/* A process is sealed once a seccomp filter covers weft's own kernel threads too. Every Thread is
 * then bound, and weft has no kernel thread left on which to make calls of its own. Anywhere. */
extern _Atomic bool process_is_sealed;

static inline bool is_sealed(void)
{
    return UNLIKELY(atomic_load(&process_is_sealed));
}

/* Runs a job that makes calls of weft's own where the program's seccomp filter does not see them.
 * Hold no Lock that sysmon takes. No job takes a Thread's, so that one may be held. */
void run_unfiltered(void (*job)(void *), void *arg);

/* The kernel thread whose state is that of the Thread `tid`. Any other id is returned as it is. */
int thread_stand_in(int tid);
bool thread_is_live_g(int tid);

/* Around work under Locks that other Threads need. The kernel may set a SCHED_IDLE home aside for
 * seconds, so such a Thread does that work on a worker. The first's result is for the second. */
static inline bool bind_step_away(Thread *thread)
{
    bool is_idle = UNLIKELY(thread_bound(thread) & BOUND_IDLE);
    if (is_idle)
        home_go_away();
    return is_idle;
}

static inline void bind_step_back(bool is_away)
{
    if (UNLIKELY(is_away))
        home_come_back();
}
