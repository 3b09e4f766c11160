/* The signals that are pending for one Thread. On any M, with the Thread's lock held unless a
 * comment says otherwise. */
#pragma once

#include "shim/base/signal_set.h"
#include "shim/core/thread/thread.h"

/* Makes a signal pending, and tells nobody. Returns 0, or -EAGAIN past RLIMIT_SIGPENDING. */
long queue_add(Thread *thread, const siginfo_t *info);

/* Sends a signal as tgkill does. A Thread in a real call may use it only on itself. */
long queue_post(Thread *thread, const siginfo_t *info);

/* Takes the first of `set` in the kernel's order. Returns false if none is pending. */
bool queue_take(Thread *thread, SignalSet set, siginfo_t *info);

void queue_discard(Thread *thread, SignalSet set);
void queue_discard_expiry(Thread *thread, int signal, int timer);

/* With no lock held. */
void queue_post_by_id(int tid, const siginfo_t *info);
bool queue_lock_and_take(Thread *thread, SignalSet set, siginfo_t *info);
void queue_discard_everywhere(SignalSet set);
