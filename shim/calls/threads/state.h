/* The calls that may or may not change a kernel thread's state, as their arguments say. */
#pragma once

#include "shim/core/call/call.h"

Handler sys_prctl, sys_unshare, sys_personality, sys_set_preference, sys_perf_event_open,
    sys_io_uring_enter, sys_io_pgetevents;

/* Only on x86-64. */
Handler sys_arch_prctl;
