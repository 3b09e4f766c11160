/* Signals in a sealed process, where weft may not ask the kernel for them. Each home blocks only
 * what its Thread does, so the kernel chooses the thread, and weft's handler there takes the
 * signal.
 *
 * The leader does the same in any process while the first Thread is bound to it. The kernel shows
 * no other thread a signal that was aimed at the leader, so the service could not notice one. */
#pragma once

#include <ucontext.h>

#include "shim/base/signal_set.h"
#include "shim/core/thread/binding.h"

/* On a G, once every Thread is bound: seals the process, and has each Thread open its home. */
void sealed_begin(void);

/* The real user id at that moment. */
uid_t sealed_uid(void);

/* Those that timers from before activation send to the first Thread. */
extern SignalSet early_timer_signals;

/* The rest are for the calling M. Whether it is the home of `thread`, and lets its signals in. */
bool sealed_is_direct(Thread *thread);

/* In a handler: keeps a signal that was let in, and has `context` let in no other. Returns false
 * for any other signal. */
bool sealed_catch(const siginfo_t *info, ucontext_t *context);

/* The signal that waits to be taken, if any. */
SignalSet sealed_caught(void);

/* Nothing but its code and number say whether such a signal was aimed at the thread. */
static inline bool sealed_was_aimed(const siginfo_t *info)
{
    return info->si_code == SI_TKILL || info->si_code == SI_TIMER || info->si_signo == SIGPIPE;
}

/* Lets no more in. Returns false if none has been caught. */
bool sealed_take(siginfo_t *info);

/* Unless one waits to be taken, lets in those of `set`; or, at home, those that a Thread accepts.
 */
void sealed_open(SignalSet set);
void sealed_follow_mask(Thread *thread);

static inline void sealed_open_home(Thread *thread)
{
    if (is_sealed() || thread == thread_first)
        sealed_follow_mask(thread);
}
