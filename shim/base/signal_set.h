/* Sets of signals, in the kernel's form. */
#pragma once

#include "runtime/sys.h"

typedef uint64_t SignalSet;

#define SIGNAL_BIT(signal) ((SignalSet)1 << ((signal)-1))
#define ALL_SIGNALS (~(SignalSet)0)

enum {
    SIGNAL_MAX = 64,
    /* The kernel never raises it, few programs use it, and unlike SIGSTKFLT, gdb can pass it on. */
    SIGNAL_KICK = SIGPWR,
    SIGNAL_FIRST_QUEUED = 32,
    /* glibc keeps these two from programs. */
    SIGNAL_CANCEL = 32,
    SIGNAL_SETXID = 33,
    /* glibc never gets to send it under weft, so it is free for timers.c. */
    SIGNAL_RELAY = SIGNAL_SETXID,
};

/* Plus its number, how a shell shows death by a signal. */
enum { KILLED_STATUS = 128 };

#define STANDARD_SIGNALS (SIGNAL_BIT(SIGNAL_FIRST_QUEUED) - 1)
#define UNBLOCKABLE_SIGNALS (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))
#define FAULT_SIGNALS                                                                     \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGILL) | \
     SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS))
#define CORE_SIGNALS                                                                   \
    (FAULT_SIGNALS | SIGNAL_BIT(SIGQUIT) | SIGNAL_BIT(SIGABRT) | SIGNAL_BIT(SIGXCPU) | \
     SIGNAL_BIT(SIGXFSZ))
/* Every M takes these at once, and blocks the rest. */
#define RESERVED_SIGNALS (FAULT_SIGNALS | SIGNAL_BIT(SIGNAL_KICK))
#define JOB_CONTROL_SIGNALS (SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU))
#define STOP_SIGNALS (JOB_CONTROL_SIGNALS | SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGSTOP))

/* Empty unless the number is a signal's. */
static inline SignalSet signal_set_of(int signal)
{
    return signal >= 1 && signal <= SIGNAL_MAX ? SIGNAL_BIT(signal) : 0;
}

static inline int signal_first(SignalSet set)
{
    return __builtin_ctzll(set) + 1;
}

/* The one that the kernel would take from a queue that holds `set`. */
static inline int signal_next(SignalSet set)
{
    return signal_first(set & FAULT_SIGNALS ? set & FAULT_SIGNALS : set);
}

#define FOR_EACH_SIGNAL(signal, set)                                \
    for (SignalSet signal##_rest = (set), (signal);                 \
         signal##_rest && ((signal) = signal_first(signal##_rest)); \
         signal##_rest &= signal##_rest - 1)

/* Only glibc blocks its cancellation signal, around the start and the end of a thread. */
static inline bool signal_is_in_libc_section(SignalSet mask)
{
    return mask & SIGNAL_BIT(SIGNAL_CANCEL);
}

/* Changes the mask of the calling kernel thread. */
static inline long real_mask(int how, SignalSet set)
{
    return SYS(rt_sigprocmask, how, &set, NULL, sizeof set);
}

/* Takes one signal that the kernel holds for this kernel thread or for the process. */
static inline bool real_dequeue(SignalSet set, siginfo_t *info)
{
    info->si_signo = SIGNAL_MAX; /* Static analysis cannot see the kernel write these. */
    info->si_code = SI_USER;
    return SYS(rt_sigtimedwait, &set, info, &(struct timespec){0}, sizeof set) > 0;
}

/* Has the kernel act on the pending signals in `set`, which Ms block. */
static inline void real_let_through(SignalSet set)
{
    real_mask(SIG_UNBLOCK, set);
    real_mask(SIG_BLOCK, set);
}

/* Makes a signal pending for the calling kernel thread, whose id is `tid`. */
static inline void real_raise(int tid, const siginfo_t *info)
{
    SYS(rt_tgsigqueueinfo, process_id, tid, info->si_signo, info);
}
