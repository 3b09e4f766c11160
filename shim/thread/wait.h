/* Time-outs, and the step that every wait of a Thread is made of. On the calling G. */
#pragma once

#include "shim/gate/call.h"

typedef struct Deadline {
    clockid_t clock;
    Nanos at;
} Deadline;

#define NO_DEADLINE ((Deadline){CLOCK_MONOTONIC, FOREVER})

Deadline deadline_after(Nanos span);
Nanos deadline_remaining(Deadline deadline);

/* Reads the program's timespec; too long a time reads as FOREVER. Returns 0, -EFAULT or -EINVAL. */
long timespec_read(long address, Nanos *time);

/* Parks once. Returns -EINTR if a signal is due, -ETIMEDOUT, or 0 for the caller to look again. */
long thread_wait(Thread *thread, Deadline deadline);

/* After the clock was set: makes every wait work out its deadline again. On any M. */
void thread_wake_all(void);

Handler sys_nanosleep, sys_clock_nanosleep, sys_sched_yield;
