/* A thread of the program: a G, and what the kernel would have kept for it. */
#pragma once

#include "runtime/model.h"

typedef uint64_t SignalSet;

/* A Thread's place in the futex table; see sync/futex_table.c. */
typedef struct FutexWait {
    _Atomic uintptr_t key; /* 0 unless it is queued. */
    struct FutexWait *next, *previous, *next_key;
    struct Thread *thread;
    uint32_t bitset;
} FutexWait;

/* Why a Thread runs on its home. */
enum {
    BOUND_SCHEDULING = 1, /* Affinity, policy or priority. */
    BOUND_STATE = 2,      /* Anything else that a new thread inherits. */
    BOUND_FILTER = 4,
    BOUND_FILES = 8,        /* It has a descriptor table of its own. */
    BOUND_CREDENTIALS = 16, /* They are its own; see credentials.c. Always with BOUND_STATE. */
    BOUND_INHERITED = 31,
    BOUND_PRIVATE = 32, /* State that a new thread does not inherit. */
};

typedef struct Thread {
    OWN_LINE G g;
    FutexWait futex;
    Lock lock;       /* Guards its life, its home, its name and its signal queue. */
    _Atomic int tid; /* 0 while it is dead. */
    int id;          /* The same, but it lasts until the Thread is reused. */

    _Atomic SignalSet mask, pending;
    _Atomic SignalSet awaited; /* In sigtimedwait. */
    _Atomic SignalSet offered; /* The process's signals that it has been asked to take. */
    SignalSet saved_mask;      /* To return to after ppoll and the like. */
    struct QueuedSignal *queue;
    stack_t altstack;

    int *clear_tid;
    int *libc_tid; /* Where its creator had its id stored, which for glibc is the control block. */
    struct robust_list_head *robust_list;
    struct NewStack *new_stack; /* Set while it is making a thread. */
    char name[16];
    uint16_t shared_locks; /* How many it holds under its home's id. */
    _Atomic uint8_t bound;
    bool has_saved_mask, is_parent;
    _Atomic bool has_pi_waiters;
    _Atomic bool is_cancel_asked; /* Since it last looked; see sync/condition.c. */
    _Atomic bool is_listening;    /* In a real call that may read or watch a signalfd. */
} Thread;

/* With its stack's two pages and their page table, this is what a parked thread costs. */
_Static_assert(sizeof(Thread) <= 384, "a Thread stays small");

/* The Thread whose id is the process's. */
extern Thread *thread_first;

static inline Thread *thread_current(void)
{
    return (Thread *)g_current();
}

/* For exports: the current Thread, or NULL where weft is not running the caller. */
Thread *thread_if_active(void);

/* Returns the live Thread with this id, or whose home has it, with its lock held; or NULL. */
Thread *thread_lock_by_id(int tid);

/* The first live Thread from position `*index` on, which it steps past; or NULL. */
Thread *thread_next(uint32_t *index);

/* A live Thread that matches. NULL means that there was a moment with none. */
Thread *thread_find(bool (*matches)(Thread *, void *), void *arg);

#define FOR_EACH_THREAD(thread)                                                            \
    for (uint32_t thread##_index = 0, thread##_once = 1; thread##_once; thread##_once = 0) \
        for (Thread * (thread); ((thread) = thread_next(&thread##_index));)
