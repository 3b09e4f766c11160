/* Where the Threads that want one shared lock queue, so that only the first takes a kernel thread
 * to wait for it. On the calling G. */
#pragma once

#include "shim/core/call/call.h"

/* The first takes the lock's address, a clock, and a deadline or NULL. Turnstiles only save kernel
 * threads, so it may return without one. */
Handler sys_enter_turnstile, sys_leave_turnstile;

/* Callable as the program, on the Thread itself. */
bool turnstile_is_held(Thread *thread);

/* Call on entering a signal handler, which may never return to the lock call. */
void turnstile_leave(Thread *thread);
