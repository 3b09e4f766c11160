/* A Thread's signal mask, and the calls that wait for signals. On the calling G. */
#pragma once

#include "shim/gate/call.h"

void mask_set(Thread *thread, SignalSet mask);

/* For ppoll and the like: takes on the mask at `address`, if any. Returns 0 or minus an error. */
long mask_begin_swap(Thread *thread, long address, long size);

/* Returns `result`. After -EINTR the old mask comes back only when the handler has run. */
long mask_end_swap(Thread *thread, long result);

Handler sys_rt_sigprocmask, sys_rt_sigpending, sys_rt_sigsuspend, sys_pause, sys_rt_sigtimedwait;
