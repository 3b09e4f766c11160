/* The file that WEFT_TRACE names. */
#pragma once

#include "shim/base/text.h"

/* At load, since the program may overwrite its environment or change its directory. */
void trace_file_choose(const char *pattern);

/* At activation, before hidden_open_all: opens and empties the file, if one was chosen. Says why if
 * it cannot. */
void trace_file_open(void);
bool trace_file_is_open(void);

/* The rest are for any M, one at a time. This one replaces the last call's tail with `text`, whose
 * own tail starts at `body_length`. On failure it says why, and leaves the file as it was. */
bool trace_file_extend(const Text *text, size_t body_length);

void trace_file_complain(const char *cause);
