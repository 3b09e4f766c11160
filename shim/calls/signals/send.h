/* The calls that send signals. */
#pragma once

#include "shim/core/call/call.h"

Handler sys_kill, sys_tkill, sys_tgkill, sys_rt_sigqueueinfo, sys_rt_tgsigqueueinfo,
    sys_pidfd_send_signal;
