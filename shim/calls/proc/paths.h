/* Paths under /proc that name a thread, which the kernel knows only by a stand-in. */
#pragma once

#include "shim/core/call/call.h"

/* At activation: marks a descriptor of /proc that is already open. */
void paths_adopt_open_file(int fd);

/* For calls whose arguments start with a path, or with a directory and a path. */
Handler sys_on_path, sys_on_path_at, sys_open, sys_openat;
