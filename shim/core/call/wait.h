/* The step that every wait of a Thread is made of. On the calling G. */
#pragma once

#include "shim/base/deadline.h"
#include "shim/core/thread/thread.h"

/* Parks once. Returns -EINTR if a signal is due, -ETIMEDOUT, or 0 for the caller to look again. */
long thread_wait(Thread *thread, Deadline deadline);

/* After the clock was set: makes every wait work out its deadline again. On any M. */
void thread_wake_all(void);
