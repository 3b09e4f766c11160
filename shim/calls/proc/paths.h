/* Paths under /proc that name a thread, which the kernel knows only by its M. */
#pragma once

#include "shim/core/call/call.h"

/* For calls whose arguments start with a path, or with a directory and a path. */
Handler sys_on_path, sys_on_path_at, sys_open, sys_openat;
