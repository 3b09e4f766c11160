/* A Thread's signal state at its start and its end. */
#pragma once

#include "shim/base/signal_set.h"
#include "shim/core/thread/thread.h"

/* At activation, with the mask and the pending signals that the kernel thread had. */
void signals_adopt_first(Thread *thread, SignalSet mask, SignalSet pending);

void signals_inherit(Thread *child, Thread *parent);

/* On a Thread that is ending: before and after its id becomes 0. */
void signals_begin_exit(Thread *thread);
void signals_end_exit(Thread *thread);
