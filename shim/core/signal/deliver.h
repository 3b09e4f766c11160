/* Delivering signals to a Thread. On the calling G. */
#pragma once

#include "shim/base/signal_set.h"
#include "shim/core/thread/thread.h"

bool signal_settle(Thread *thread);

/* Whether a handler must run, or the process die, before the Thread goes on. Signals that call for
 * neither are dealt with here, so they interrupt nothing. */
static inline bool signal_is_due(Thread *thread)
{
    return UNLIKELY(atomic_load(thread_attention(thread)) & ATTENTION_SIGNAL) &&
           signal_settle(thread);
}

/* On a borrowed stack: makes `frame` enter the handlers that are due. `restart` is 0, or what an
 * interrupted call returned. */
void deliver_signals(Thread *thread, Frame *frame, long restart);

/* Raises a fault's signal, which is fatal if it is blocked or ignored. Callable in a real call. */
void deliver_force(Thread *thread, const siginfo_t *info);
void deliver_segv(Thread *thread);

/* In a handler: whether this fault is fatal, and weft cannot raise it. A namespace's first process
 * is immune to what it sends, and a filter may forbid the calls. */
bool deliver_needs_real_fault(Thread *thread, const siginfo_t *info);

/* Whether sending this signal to `thread` ends the process there and then, with no core. */
bool deliver_kills_at_once(Thread *thread, SignalSet bit);
