/* The calls of Linux 6.7, which are the old operations with their arguments rearranged. */
#pragma once

#include "shim/core/call/call.h"

Handler sys_futex_wake, sys_futex_wait, sys_futex_requeue;
