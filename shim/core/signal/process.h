/* Signals that are aimed at the process. On any M unless a comment says otherwise. */
#pragma once

#include "shim/base/signal_set.h"
#include "shim/core/thread/thread.h"

/* Finds a Thread for each signal that has arrived since anyone last looked. */
void process_route_arrivals(void);

/* Those that timers on the process's CPU clock send. They go to a Thread that is running. */
extern _Atomic SignalSet cpu_timer_signals;

/* Those that the kernel would offer to some other Thread before the first. */
SignalSet process_contested(void);

/* Call before sending a signal to the process by the id of one Thread, which is then tried first.
 */
void process_favour(int signal, int tid);

/* On a G: sends a signal without the kernel. That is the only way for RESERVED_SIGNALS, which the
 * kernel would give to any M at any time, and the quicker one where a handler is about to run. */
bool process_can_post(Thread *sender, int signal);
void process_post(const siginfo_t *info);

/* On a G that may have had the kernel send SIGSTOP or one of those: waits until it has acted. */
void process_catch_up(int signal);

/* Call before a Thread waits for `set`. */
void process_note_awaited(SignalSet set);

/* Call after a Thread has come to accept `set`. It is offered those known to be pending. */
void process_offer_noticed(Thread *thread, SignalSet set);

/* Passes on what a Thread was offered but no longer accepts. */
void process_decline(Thread *thread);

/* Takes one of `set` for the calling Thread. Returns false if none is pending. */
bool process_take(Thread *thread, SignalSet set, siginfo_t *info);

SignalSet process_pending(void);

/* Whether the service has stopped watching for some signal, since it is known to be pending. */
bool process_has_noticed(void);

/* The pending ones that weft has, and the kernel does not. */
SignalSet process_held(void);
siginfo_t process_peek_held(int signal);

/* Takes one of those for a signalfd. Returns false if it has gone. */
bool process_claim_held(int signal);

/* In a handler: keeps a signal that the kernel gave to an M. */
void process_hold(const siginfo_t *info);
void process_discard_held(SignalSet set);

/* For the leader: takes the signals that another process aimed at it. */
void process_claim_leaders_own(void);
