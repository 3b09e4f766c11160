/* The calls that change the address space, which the stack pool and shared futexes must follow. */
#pragma once

#include "shim/core/call/call.h"

Handler sys_mmap, sys_munmap, sys_mremap, sys_mprotect, sys_madvise, sys_shmat, sys_shmdt;

/* For any other call that changes the range in its first two arguments. */
Handler sys_change_range;
