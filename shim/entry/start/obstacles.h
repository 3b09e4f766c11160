/* Reasons for a process to stay on kernel threads. Only before activation. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct ProcessStatus {
    uint64_t threads, filters, table_size;
    uint64_t pending; /* Signals aimed at the first thread. */
    bool has_own_filter;
} ProcessStatus;

/* Call at load, to tell inherited seccomp filters from those that the program installs. */
void obstacles_note_start(void);

/* Returns the first reason, or NULL. */
const char *obstacles_find(ProcessStatus *status);
