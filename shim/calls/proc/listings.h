/* Reading directories: the list of threads shows Threads, and that of descriptors hides weft's. */
#pragma once

#include "shim/core/call/call.h"

/* How many the list of threads has. The first is in it even after its end. */
unsigned listing_count_threads(void);

/* After such a call has described that list at `address`: gives it a link for each Thread. */
bool listing_is_stat_call(long number);
void listing_count_links(long number, long address);

Handler sys_getdents64, sys_fstat;
