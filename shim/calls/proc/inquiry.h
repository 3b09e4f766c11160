/* The calls that weft makes for itself to learn about /proc. On a G. */
#pragma once

#include "shim/core/thread/thread.h"

/* False where the program's seccomp filter would see them. /proc then shows kernel threads. */
bool inquiry_is_possible(void);

long inquire(long number, const long args[6]);
#define INQUIRE(name, ...) inquire(SYS_##name, (const long[6]){__VA_ARGS__})
