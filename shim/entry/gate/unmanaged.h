/* Kernel threads that run weft's patched code but are no M: children, and a process in which weft
 * is off. Their calls pass straight to the kernel. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

void gate_become_unmanaged(void);
bool gate_is_unmanaged(void);

/* For a process with one kernel thread and every signal blocked: also forgets all of this run. */
void gate_dismantle(uint64_t clone_flags);
