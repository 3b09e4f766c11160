/* Making a process. The child leaves weft, which is the reverse of activation, and so is on this
 * floor. */
#pragma once

#include "shim/core/call/call.h"

/* Makes a clone or clone3 that has been given no stack. The child goes on at `sp`, unless it is 0.
 */
long fork_process(Call *call, uint64_t flags, uintptr_t sp);

Handler sys_fork, sys_vfork;
