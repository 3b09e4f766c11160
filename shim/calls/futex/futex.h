/* The futex system call. */
#pragma once

#include "shim/calls/futex/table.h"
#include "shim/core/call/call.h"

Handler sys_futex;

/* For a call with flags that weft does not know, which is otherwise like `operation`. The kernel
 * does what is asked, and those in the table get what is left of a wake-up. After any other
 * operation they all look again. */
long futex_serve_unknown(Call *call, FutexKey key, int operation, long most, uint32_t bitset);

/* On any M: wakes one waiter as the kernel does at a thread's end, without the private flag. */
void futex_wake_one(uintptr_t address);

void futex_wake_private(uintptr_t address, int most);
