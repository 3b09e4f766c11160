/* Waiting on several futexes at once. */
#pragma once

#include "shim/gate/call.h"

Handler sys_futex_waitv;
