/* Signals in a sealed process, where weft may not ask the kernel for them. Each home blocks only
 * what its Thread does, so the kernel chooses the thread, and weft's handler there takes the
 * signal. */
#pragma once

#include <ucontext.h>

#include "shim/base/signal_set.h"
#include "shim/core/thread/binding.h"

/* On a G, once every Thread is bound: seals the process, and has each Thread open its home. */
void sealed_begin(void);

/* The real user id at that moment. */
uid_t sealed_uid(void);

/* In a handler: keeps a signal for this M, and has `context` let in no other. */
void sealed_catch(const siginfo_t *info, ucontext_t *context);

/* The rest are for the calling M. Lets no more in, and returns whether one has been caught. */
bool sealed_close(void);

/* Returns false if none has been. */
bool sealed_take(siginfo_t *info);

/* Unless one waits to be taken, lets in those of `set`; or, at home, those that a Thread accepts.
 */
void sealed_open(SignalSet set);
void sealed_open_home(Thread *thread);
