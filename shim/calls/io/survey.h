/* What the program did with descriptors before weft could see it. */
#pragma once

#include <stdbool.h>

/* At activation. `table_size` is that of the kernel's table before weft opened anything. Returns
 * whether any is a perf event, which may count the calling kernel thread. */
bool survey_descriptors(unsigned table_size);
