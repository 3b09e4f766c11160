/* Delivering signals to a Thread. On the calling G. */
#pragma once

#include "shim/base/signal_set.h"
#include "shim/core/thread/thread.h"

/* Only a hint that one may be due. */
static inline bool signal_is_flagged(Thread *thread)
{
    return UNLIKELY(atomic_load(thread_attention(thread)) & ATTENTION_SIGNAL);
}

/* As below. With `heeds_ignored`, any pending signal that is not blocked is due. */
bool signal_settle(Thread *thread, bool heeds_ignored);

/* Whether a handler must run, or the process die, before the Thread goes on. Signals that call for
 * neither are dealt with here, so they interrupt nothing. A signal of the process's that is due
 * becomes the Thread's own. */
static inline bool signal_is_due(Thread *thread)
{
    return signal_is_flagged(thread) && signal_settle(thread, false);
}

/* On a borrowed stack: makes `frame` enter the handlers that are due. `restart` is 0, or what an
 * interrupted call returned. Returns whether it has entered a handler. */
bool deliver_signals(Thread *thread, Frame *frame, long restart);

/* Raises a fault's signal, which is fatal if it is blocked or ignored. Callable in a real call. */
void deliver_force(Thread *thread, const siginfo_t *info);
void deliver_segv(Thread *thread);

/* In a handler: whether this fault is fatal, and weft cannot raise it. A namespace's first process
 * is immune to what it sends, and a filter may forbid the calls. */
bool deliver_needs_real_fault(Thread *thread, const siginfo_t *info);

/* Whether sending this signal to `thread` ends the process there and then, with no core. */
bool deliver_kills_at_once(Thread *thread, SignalSet bit);
