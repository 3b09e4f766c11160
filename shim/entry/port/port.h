/* How the program's system calls are brought to the gate. A folder below has each processor's way.
 */
#pragma once

#include "shim/base/libc.h"
#include "shim/core/call/call.h"

/* While the process has one kernel thread: patches the calls that would not otherwise come, and
 * makes all of the detours or none. Returns NULL, or the reason why it cannot. */
const char *port_patch(const ObjectCode *libc, const Detour *detours, size_t detour_count);

/* For a process that may write code, and is to run without weft for a while or for good. */
void port_note_fork_child(void);
void port_stay_off(void);

/* On a G whose call, which returns to `pc`, has trapped. */
void port_note_trap(Thread *thread, uintptr_t pc);

/* Keep the patches from changing, as across a fork. */
void port_lock(void);
void port_unlock(void);

/* On a G: has `change` serve an mmap, munmap, mremap, mprotect or madvise, and follows what that
 * does to code. */
long port_change_memory(Call *call, Handler *change);
