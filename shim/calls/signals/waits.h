/* Blocking signals, and waiting for them. */
#pragma once

#include "shim/core/call/call.h"

Handler sys_rt_sigprocmask, sys_rt_sigpending, sys_rt_sigsuspend, sys_pause, sys_rt_sigtimedwait,
    sys_signalfd;
