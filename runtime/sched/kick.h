/* Interrupting another kernel thread. Not for handlers. */
#pragma once

#include "runtime/sched.h"

/* Interrupts the call that `m` is in, if it may be cut. Returns whether it did. */
bool kick_call(M *m);

/* Interrupts a kernel thread that makes none of the program's calls. Callable in a handler. */
void kick_service(M *m);

/* Lets any kick that is on its way to the caller's M arrive. */
void kick_drain(M *m);
