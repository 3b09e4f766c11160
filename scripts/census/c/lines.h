/* The estimator: how often each cache line would move between cores. It is told of writes in any
 * order, and replays them in the order of their times. One caller at a time. */
#pragma once

#include "runtime/sys.h"

/* What it takes to move a line. A core that has it keeps it for this long, so writes that come
 * closer together, such as those under a lock, cost one transfer. */
#define TRANSFER_TIME ((Nanos)100)

/* Up to this many cores that share a line, as by a collision in a hash table, slow only
 * themselves. */
enum { FEW_CORES = 3 };

typedef struct Write {
    uintptr_t address;
    uint32_t code; /* Where the instruction is. */
    uint16_t core; /* From 1. */
    bool takes_lock;
} Write;

typedef struct Line {
    uintptr_t number;
    uint16_t writers[FEW_CORES]; /* The last ones, latest first. */
    uint16_t locker;
    uint32_t transfers;
    uint32_t to_strangers; /* Those that went to a core not in `writers`. */
    uint32_t votes;
    Write typical; /* Of those that moved it: the majority, if there is one. */
} Line;

typedef struct Traffic {
    uint64_t transfers;
    uint64_t shared_locks; /* Taken after another core. */
} Traffic;

bool lines_init(void);
void lines_write(Write write, Nanos when);

/* Promises that no later write will have an earlier time. */
void lines_settle(Nanos until);

/* Zeroes the counts, and remembers who has each line. */
void lines_restart(void);

Traffic lines_traffic(void);

/* Whether more than FEW_CORES take turns at it, and not only once in a while. */
bool line_is_crowded(const Line *line);

/* Lists those that moved most, hottest first, and returns how many. */
size_t lines_hottest(const Line **list, size_t most, bool only_crowded);
