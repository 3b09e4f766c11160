/* Everyday pthread patterns. Each file is a family, and each row of its table is one shape.
 *
 * A process runs one pattern and prints its cost in nanoseconds, which by default is the time for
 * each operation. A name that ends in _cpu gives processor time, and one in _pNN a percentile.
 * Threads that serve or make load are never joined: they end with the process. */
#pragma once

#include <sys/types.h>

#include "../bench.h"

#define UNUSED __attribute__((unused))

/* Grains, in steps of work(). They are not calibrated, so that both sides do the same work. */
enum { US = 500, MS = 1000 * US };

/* A table ends with a row that has no name. Each `run` says which of the other fields it reads. */
typedef struct {
    const char *name;
    double (*run)(void);
    Body *body;
    long threads, rounds, grain, width;
} Pattern;

extern const Pattern pool_patterns[], pipeline_patterns[], lock_patterns[], ring_patterns[],
    call_patterns[], disk_patterns[], pipe_patterns[], server_patterns[], timer_patterns[],
    wake_patterns[], signal_patterns[], process_patterns[], memory_patterns[];

/* The row that is being run. */
extern const Pattern *shape;

double now(void);
double processor_time(void);
void do_nothing(long me);
/* Each of `threads` calls `body` `rounds` times. Returns the time for each call. */
double repeat_body(void);
/* Each semaphore starts at 0. */
sem_t *make_semaphores(long count);
/* Zeroed memory that a child shares. */
void *share(size_t bytes);
/* A child that is forked before the first thread runs on kernel threads on both sides. */
pid_t start_child(void (*run)(void));
void join_child(pid_t child);
/* Starts `threads` that call `body` for ever, and returns as they are let go. */
void start_crowd(void);

/* For a crowd. It works in pairs, so that half of it is always runnable. */
void take_turn(long me);
/* A body that computes for `grain`. */
void compute(long me);
/* Samples for a fixed time, since a slow side could take minutes over a fixed count. The first
 * sample includes the start of the pattern, and is left out. */
double p95_of(double (*sample)(void));
