/* A library that imports `__rseq_offset`, and has a restartable sequence. */
#pragma once

#include <linux/rseq.h>
#include <stdatomic.h>
#include <stdbool.h>

/* The calling thread's, or NULL if glibc has none to give. */
volatile struct rseq *sequence_area(void);

/* Sets `*entered` and spins, inside a critical section, until that is aborted. */
void sequence_await_abort(atomic_int *entered);

/* Adds one to `*counter` with plain instructions, unless the thread is not on `cpu` throughout. */
bool sequence_add_one(long *counter, unsigned cpu);
