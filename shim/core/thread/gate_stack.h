/* The stack on which the gate serves a Thread's patched calls. Below the stack pointer, only the
 * Thread's own stack is known to be unused: a coroutine's may have live data there. */
#pragma once

#include "shim/core/thread/thread.h"

/* At activation. */
void gate_stack_adopt_first(Thread *thread);

/* For a Thread that is yet to run, from `sp`, with `room` bytes below that known to be its own. */
void gate_stack_prepare(Thread *thread, uintptr_t sp, size_t room);

/* On the Thread: for a call that did not pass the gate, and for one that sets the signal mask. */
void gate_stack_note_trap(Thread *thread, uintptr_t sp);
void gate_stack_note_mask(Thread *thread, uintptr_t pc);

/* On the Thread: keeps the gate off a range that may become a guard. Returns whether the gate
 * may be using it for the call from `sp`. */
bool gate_stack_withdraw(Thread *thread, uintptr_t start, size_t size, uintptr_t sp);

/* On the Thread: gives it a gate stack unless it has one. */
void gate_stack_provide(Thread *thread);

/* Once the Thread has ended and left the stack. */
void gate_stack_release(Thread *thread);
