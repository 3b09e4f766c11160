/* Time-outs. Callable on any M. */
#pragma once

#include "runtime/portable.h"

typedef struct Deadline {
    clockid_t clock;
    Nanos at;
} Deadline;

#define NO_DEADLINE ((Deadline){CLOCK_MONOTONIC, FOREVER})

Deadline deadline_after(Nanos span);
Nanos deadline_remaining(Deadline deadline);

/* Reads the program's timespec; too long a time reads as FOREVER. Returns 0, -EFAULT or -EINVAL. */
long timespec_read(long address, Nanos *time);
