/* A Thread's signal state at its start and its end. */
#pragma once

#include "shim/base/signal_set.h"
#include "shim/core/thread/thread.h"

/* At activation, with the mask and the pending signals that the kernel thread had. */
void signals_adopt_first(Thread *thread, SignalSet mask, SignalSet pending);

/* Whether the kernel aims any of a Thread's signals at another kernel thread, which passes them on.
 */
bool signals_need_relay(Thread *thread);

/* The reverse of adoption, on the only kernel thread, which blocks every signal. */
void signals_hand_back(Thread *thread);

void signals_inherit(Thread *child, Thread *parent);

/* On a Thread that is ending: before and after its id becomes 0. */
void signals_begin_exit(Thread *thread);
void signals_end_exit(Thread *thread);
