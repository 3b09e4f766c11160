/* Installing signal handlers and their stacks, and returning from them. */
#pragma once

#include "shim/core/call/call.h"

Handler sys_rt_sigaction, sys_sigaltstack, sys_rt_sigreturn;
