/* Moving a Thread's signals to its M and back, for calls in which the kernel must see them or
 * raises them. On the calling G; all but expose_is_wanted only while it cannot change M. */
#pragma once

#include "shim/core/signal/process.h"
#include "shim/core/signal/state.h"

/* Every signal for which the program has made a signalfd. */
extern _Atomic SignalSet signalfd_signals;

/* Whether a signalfd would find something that the netpoller cannot see. */
static inline bool expose_is_wanted(Thread *thread)
{
    SignalSet heard = PEEK(signalfd_signals);
    return UNLIKELY(heard) && (PEEK(signals_of(thread)->pending) | process_held()) & heard;
}

/* The first moves and returns what is pending and blocked of `set`. The second takes back what
 * the kernel has not used. */
SignalSet expose_pending(Thread *thread, SignalSet set);
void expose_reclaim(Thread *thread, SignalSet exposed);

/* On any M: passes those of `set` that were aimed at it, not at the process, to the Thread `tid`.
 */
void expose_forward(int tid, SignalSet set);

/* For a router: has every Thread that may be waiting on a signalfd look again. */
void expose_rouse_listeners(void);

/* Moves them, if this call could read or watch a signalfd. Always follow it with
 * expose_end_listening. */
SignalSet expose_begin_listening(Thread *thread, long number, int fd);
void expose_end_listening(Thread *thread, SignalSet exposed);

/* After a write that failed or stopped short: passes on SIGPIPE or SIGXFSZ. */
void expose_gather_raised(Thread *thread, long number, const long args[6], long result);

/* Once a signal is ignored and gone from every queue: discards it where it is exposed. */
void expose_discard(int signal);
