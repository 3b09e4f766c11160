/* Paths under /proc that name a thread, which the kernel knows only by its M. */
#pragma once

#include "shim/gate/call.h"

/* For calls that take a path, or a directory and a path, first; and for those among them that open.
 */
Handler sys_on_path, sys_on_path_at, sys_open, sys_openat;
