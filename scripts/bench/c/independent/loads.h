/* Loads whose parts share nothing, with as many parts for each processor. Whatever keeps them from
 * scaling is in the threads' implementation. The sweep times them, and the census counts them. */
#pragma once

#include "../bench.h"

/* No load has more threads that count, for each processor. */
enum { MOST_SEATS = 32 };

/* Returns once every thread has been told to go. They run until the process ends. */
void load_start(const char *name, long procs);

/* The program supplies these. Times are in nanoseconds.
 * Each thread counts its operations under a seat of its own. */
long load_time(void);
void load_work(long nanoseconds);
void load_count(long seat);
