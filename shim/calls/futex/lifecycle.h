/* A Thread's futexes at its start and its end. */
#pragma once

#include "shim/core/thread/thread.h"

/* At activation. Returns false if memory is short. */
bool futex_adopt_first(Thread *thread);

/* On a Thread that is ending: before and after its id becomes 0. */
void futex_begin_exit(Thread *thread);
void futex_end_exit(Thread *thread);

/* Once it has left its stack: wakes whoever joins it. */
void futex_reap(Thread *thread);
