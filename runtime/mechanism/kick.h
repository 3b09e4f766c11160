/* Interrupting another kernel thread. Not for handlers. */
#pragma once

#include "runtime/mechanism/model.h"

/* These interrupt a call that may be cut, a CALL_DIRECT, and the waits in the netpoller. Each
 * returns whether it found one. A kick that comes just before the system call does nothing. */
bool kick_call(M *m);
bool kick_direct_call(M *m);
bool kick_watchers(Group *group);

/* Interrupts a kernel thread that makes none of the program's calls. Callable in a handler. */
void kick_service(M *m);

/* Lets any kick that is on its way to the caller's M arrive. */
void kick_drain(M *m);
