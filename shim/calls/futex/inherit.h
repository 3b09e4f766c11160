/* Has the kernel lend a waiter's priority to the owner of a private priority-inheriting lock. */
#pragma once

#include "shim/calls/futex/table.h"
#include "shim/core/call/call.h"

/* Binds the caller, which is about to take a lock, so that it can inherit. */
Handler sys_prepare_to_inherit;

/* After a change of scheduling: the first real-time priority binds those that took one earlier. */
void inherit_note_priorities(void);

/* As futex_await, for a Thread that is queued on such a lock. */
long inherit_await(Thread *thread, Deadline deadline);

/* The waiters that lend to one owner, or as many as there is room for. */
typedef struct Lenders {
    unsigned count;
    Thread *threads[16];
} Lenders;

/* With the bucket locked, on the owner, before it hands the lock on. */
void inherit_find_lenders(Bucket *bucket, FutexKey key, Lenders *lenders);

/* With no bucket locked, after that. The caller may lose the processor at once. */
void inherit_repay(FutexKey key, Lenders *lenders);
