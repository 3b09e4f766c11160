/* What the program did with descriptors before weft could see it. */
#pragma once

#include <stdbool.h>

/* At activation, for each that is open, with the type that statfs gives. Sets `*has_counter` if it
 * is a perf event, which may count the calling kernel thread. */
void survey_descriptor(int fd, long file_system, bool *has_counter);
