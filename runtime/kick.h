/* Interrupting another kernel thread. Not for handlers, except kick_received. */
#pragma once

#include "runtime/model.h"

/* Raises one attention bit, and interrupts `g` if it is running. It does not wake a parked G. */
void kick_g(G *g, uint32_t attention);

/* Interrupts the call that `m` is in, if it may be cut. Returns whether it did. */
bool kick_call(M *m);

/* Interrupts a kernel thread that makes none of the program's calls. Callable in a handler. */
void kick_service(M *m);

/* Lets any kick that is on its way to the caller's M arrive. */
void kick_drain(M *m);

/* Between these, no kick but an errand's reaches the caller's M. */
void kick_hold_off(M *m);
void kick_allow(M *m);

/* Runs `errand` on `m`, and waits until it has. It runs in a handler, so it may do little but make
 * system calls. */
void kick_errand(M *m, void (*errand)(void *), void *arg);

/* Calls `lead` and, if that returns 0, runs `errand` on every other kernel thread. No thread is
 * made meanwhile, so none inherits the state that they replace. Returns what `lead` did. */
long kick_everyone(long (*lead)(void *), void (*errand)(void *), void *arg);

/* With m_lock_all held: stops every other kernel thread where it is, and lets them go on. In
 * between, the caller may take no Lock. */
void kick_freeze_others(M *all);
void kick_thaw(void);

/* For the handler of SchedConfig.kick_signal. */
void kick_received(void);
