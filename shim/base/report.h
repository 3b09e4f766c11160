/* weft's messages. Callable anywhere. */
#pragma once

#include <stdbool.h>

void report_text(const char *lines);

/* Prints `weft: WHAT "SUBJECT": CAUSE`, on one line whatever bytes the subject has. */
void report_about(const char *what, const char *subject, const char *end, const char *cause);

/* Says why weft stays off. If `is_fatal`, it also ends the process. */
void report_obstacle(const char *reason, bool is_fatal);
