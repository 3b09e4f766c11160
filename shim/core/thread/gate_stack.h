/* The stack on which the gate serves a Thread's patched calls. A system call uses none of its
 * caller's stack, which may be a coroutine's, with live data just below. */
#pragma once

#include "shim/core/thread/thread.h"

/* For a Thread that is yet to run, from `sp`, with `room` bytes below that known to be its own. */
void gate_stack_prepare(Thread *thread, uintptr_t sp, size_t room);

/* On the Thread, for a call that did not pass the gate. */
void gate_stack_note_trap(Thread *thread, uintptr_t sp);

/* Once the Thread has ended and left the stack. */
void gate_stack_release(Thread *thread);
