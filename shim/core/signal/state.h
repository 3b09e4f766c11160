/* The signal subsystem's part of a Thread. */
#pragma once

#include "shim/base/signal_set.h"
#include "shim/core/thread/thread.h"

/* What a call returns when a signal is due. It restarts if the handler has SA_RESTART, or in any
 * case. */
enum { RESTART_IF_ALLOWED = ARCH_INTERRUPTED, RESTART_ALWAYS = ARCH_NOT_STARTED };

static inline bool is_restart(long result)
{
    return result == RESTART_IF_ALLOWED || result == RESTART_ALWAYS;
}

typedef struct ThreadSignals {
    _Atomic SignalSet mask, pending;
    _Atomic SignalSet awaited; /* In sigtimedwait. */
    _Atomic SignalSet offered; /* The process's signals that it has been asked to take. */
    SignalSet saved_mask;      /* To return to after ppoll and the like. */
    struct QueuedSignal *queue;
    stack_t altstack;
    bool has_saved_mask;
    _Atomic bool is_listening; /* In a real call that may read or watch a signalfd. */
    _Atomic bool has_proxy;
    uint8_t kick;   /* What stands in for SIGNAL_KICK during that call, or 0. */
    uint32_t shown; /* The process's held signals of which that call sees a copy. */
} ThreadSignals;

/* For core/signal and calls/signals. Others use the functions below. */
DEFINE_PART(ThreadSignals, signals_of, Thread, parts.signals)

static inline SignalSet signal_mask(Thread *thread)
{
    return PEEK(signals_of(thread)->mask);
}

/* As /proc shows them: a signal that is awaited counts as unblocked. */
static inline SignalSet signals_blocked(Thread *thread)
{
    return signal_mask(thread) & ~PEEK(signals_of(thread)->awaited);
}

static inline SignalSet signals_pending(Thread *thread)
{
    return PEEK(signals_of(thread)->pending);
}

static inline stack_t signal_altstack(Thread *thread)
{
    return signals_of(thread)->altstack;
}
