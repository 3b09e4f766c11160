/* The environment variables that weft reads. */
#pragma once

#include "shim/text.h"

typedef struct Settings {
    unsigned procs; /* 0 for the default. */
    unsigned stats, off, strict;
    unsigned chaos_seed;
} Settings;

/* Adds one line to `complaints` for each value that it ignores. */
Settings settings_parse(char *(*lookup)(const char *name), Text *complaints);
