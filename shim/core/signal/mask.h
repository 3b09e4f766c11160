/* A Thread's signal mask. On the calling G. */
#pragma once

#include "shim/base/signal_set.h"
#include "shim/core/thread/thread.h"

/* The second is for a call that the program makes. */
void mask_set(Thread *thread, SignalSet mask);
void mask_change(Thread *thread, SignalSet mask);

/* Reads a set from the program. Returns 0 or minus an error. */
long mask_read(long address, long size, SignalSet *set);

/* For ppoll and the like: takes on the mask at `address`, if any. Returns 0 or minus an error. */
long mask_begin_swap(Thread *thread, long address, long size);

/* Returns `result`. After -EINTR the old mask comes back only when the handler has run. */
long mask_end_swap(Thread *thread, long result);
