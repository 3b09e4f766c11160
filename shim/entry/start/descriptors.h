/* The descriptors that the program opened before weft could see it. */
#pragma once

#include <stdbool.h>

/* At activation, once there is a first Thread. `table_size` is that of the kernel's table before
 * weft opened anything. Returns whether any is a perf event. */
bool descriptors_adopt(unsigned table_size);
