/* The futex system calls. */
#pragma once

#include "shim/core/call/call.h"

Handler sys_futex, sys_futex_wake, sys_futex_wait, sys_futex_requeue;

/* On any M: wakes one waiter as the kernel does at a thread's end, without the private flag. */
void futex_wake_one(uintptr_t address);

void futex_wake_private(uintptr_t address, int most);
