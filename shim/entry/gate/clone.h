/* clone and clone3, which make either a thread or a process. */
#pragma once

#include "shim/core/call/call.h"

Handler sys_clone, sys_clone3;
