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

/* The owner's three steps in handing a lock on. The first locks the bucket. The second lets go of
 * every lender but the foremost, which it returns, if any. The third lets go of that one once the
 * bucket is unlocked, since the caller may then lose the processor. */
Bucket *inherit_lock_bucket(FutexKey key);
Thread *inherit_repay_most(Bucket *bucket, FutexKey key);
void inherit_repay(Thread *lender);
