/* The calls that change the address space, which the stack pool and shared futexes must follow. */
#pragma once

#include "shim/core/call/call.h"

Handler sys_mmap, sys_munmap, sys_mremap, sys_mprotect, sys_madvise, sys_shmat, sys_shmdt;

/* For other calls on the range in their first two arguments: one that changes its access, and one
 * that says where its pages must be. */
Handler sys_change_range, sys_place_range;
