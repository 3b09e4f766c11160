/* Reading directories: the list of threads shows Threads, and that of descriptors hides weft's. */
#pragma once

#include "shim/core/call/call.h"

Handler sys_getdents64;
