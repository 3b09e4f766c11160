/* Moving a Thread's signals to its M and back, for calls in which the kernel must see them or
 * raises them. On the calling G; all but lend_is_wanted only while it cannot change M. */
#pragma once

#include "shim/gate/call.h"

/* Every signal for which the program has made a signalfd. */
extern _Atomic SignalSet lend_signalfd_set;

/* Whether a signalfd would find something that the netpoller cannot see. */
static inline bool lend_is_wanted(Thread *thread)
{
    return UNLIKELY(PEEK(thread->pending) & PEEK(lend_signalfd_set));
}

/* The first lends and returns what is pending and blocked of `set`. The second takes back what
 * the kernel has not used. */
SignalSet lend_out(Thread *thread, SignalSet set);
void lend_reclaim(Thread *thread, SignalSet lent);

/* Lends, if this call could read or watch a signalfd. Always follow it with lend_end_listening. */
SignalSet lend_begin_listening(Thread *thread, long number);
void lend_end_listening(Thread *thread, SignalSet lent);

/* After a write that failed or stopped short: passes on SIGPIPE or SIGXFSZ. */
void lend_gather_raised(Thread *thread, long number, const long args[6], long result);

Handler sys_signalfd;
