/* A thread of the program: a G, and what the kernel would have kept for it. */
#pragma once

#include "runtime/lock.h"
#include "runtime/sched.h"

/* Room for a subsystem's part of a Thread or an M. The subsystem owns the part's type, and reaches
 * it through a function that DEFINE_PART makes. */
#define PART(name, size) uint64_t name[(size) / sizeof(uint64_t)]
#define DEFINE_PART(Type, function, Whole, room)                                    \
    static inline __typeof__(Type) *function(__typeof__(Whole) *whole)              \
    {                                                                               \
        _Static_assert(sizeof(Type) <= sizeof(whole->room), #Type " has its room"); \
        return (void *)whole->room;                                                 \
    }

/* Its G follows it in memory. */
typedef struct Thread {
    OWN_LINE Lock lock; /* Guards its life, its home, its name and its signal queue. */
    _Atomic int tid;    /* 0 while it is dead. */
    int id;             /* The same, but it lasts until the Thread is reused. */
    char name[16];
    uint32_t stack_kib; /* For `weft perf`; 0 if `clone` did not say. */
    int *clear_tid;
    int *libc_tid; /* Where its creator had its id stored, which for glibc is the control block. */

    /* All zero in a new Thread. */
    struct {
        PART(robust, 16);
        PART(new_stack, 8);
        PART(children, 8);
        PART(signals, 80);
        PART(binding, 8);
        PART(usage, 8);
        PART(slack, 8);
        PART(rseq, 16);
        PART(futex, 56);
    } parts;
} Thread;

/* With its G, its stack's two pages and their page table, this is what a parked thread costs. */
_Static_assert(sizeof(Thread) <= 256, "a Thread stays small");

/* The Thread whose id is the process's. */
extern Thread *thread_first;

/* True in a process whose threads are Gs, and in a child that shares its memory. */
extern _Atomic bool weft_is_active;

static inline G *thread_g(Thread *thread)
{
    return (G *)(thread + 1);
}

static inline Thread *thread_of(G *g)
{
    return g ? (Thread *)g - 1 : NULL;
}

static inline Thread *thread_current(void)
{
    return (Thread *)g_current() - 1;
}

static inline _Atomic uint32_t *thread_attention(Thread *thread)
{
    return &g_context(thread_g(thread))->attention;
}

/* Takes up to `size` bytes of the program's string. Returns 0 or minus an error. */
long thread_set_name(int tid, const char *name, size_t size);

enum { CLOCK_PER_THREAD = 4 }; /* A bit of the negative ids that CPU clocks have. */

/* The id of the thread that `clock` measures, or 0 if it is another kind of clock. */
int thread_of_clock(const Thread *caller, clockid_t clock);

/* For exports: the current Thread, or NULL where weft is not running the caller. */
Thread *thread_if_active(void);

/* The id of the Thread whose alias this is. Any other number is returned as it is. */
int thread_true_id(int tid);

/* Returns the live Thread with this id, alias or home's id, with its lock held; or NULL. */
Thread *thread_lock_by_id(int tid);

/* The first live Thread from position `*index` on, which it steps past; or NULL. */
Thread *thread_next(uint32_t *index);

/* A live Thread that matches. NULL means that there was a moment with none. */
Thread *thread_find(bool (*matches)(Thread *, void *), void *arg);
Thread *thread_find_other(Thread *self);

#define FOR_EACH_THREAD(thread)                                                            \
    for (uint32_t thread##_index = 0, thread##_once = 1; thread##_once; thread##_once = 0) \
        for (Thread * (thread); ((thread) = thread_next(&thread##_index));)
