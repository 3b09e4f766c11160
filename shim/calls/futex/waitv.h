/* Waiting on several futexes at once. */
#pragma once

#include "shim/core/call/call.h"

Handler sys_futex_waitv;
