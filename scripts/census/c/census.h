/* What the census build exports to its driver. All of it runs as the program does. */
#pragma once

#include <stdbool.h>

#ifndef CENSUS_EXPORT
#define CENSUS_EXPORT __attribute__((visibility("default")))
#endif

/* Before the first thread: how many processors the made-up machine has. */
CENSUS_EXPORT void census_boot(unsigned processors);

CENSUS_EXPORT long census_time(void);

/* Stands for computing. */
CENSUS_EXPORT void census_work(long nanoseconds);
CENSUS_EXPORT void census_count_operation(void);

/* How many Ps have done their part of the operations since census_restart. */
CENSUS_EXPORT unsigned census_working_ps(void);

/* Zeroes every count. Writes are followed from the first call with `follows_writes`. */
CENSUS_EXPORT void census_restart(bool follows_writes);

/* Prints the counts as JSON, and ends the process. */
CENSUS_EXPORT void census_finish(void);
