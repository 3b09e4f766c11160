/* The calls that the kernel allows only to a process with one thread. On a borrowed stack. */
#pragma once

#include "shim/core/call/call.h"

Handler sys_unshare_or_stop, sys_setns;
