/* The environment variables that weft reads. */
#pragma once

#include "shim/base/text.h"

typedef struct Settings {
    unsigned procs; /* 0 for the default. */
    unsigned stats, off, strict;
    unsigned schedtrace; /* In milliseconds; 0 for none. */
    unsigned chaos_seed;
    const char *trace, *foreign; /* They point into the environment, or are NULL. */
} Settings;

/* Adds one line to `complaints` for each value that it ignores. */
Settings settings_parse(char *(*lookup)(const char *name), Text *complaints);
