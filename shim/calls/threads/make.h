/* Making Threads. */
#pragma once

#include <linux/sched.h>

#include "shim/core/call/call.h"

/* At activation: takes over the id and the name of the first thread. */
void thread_adopt_first(Thread *thread);

/* A clone with CLONE_THREAD. */
long thread_make(Call *call, const struct clone_args *args);

Handler sys_set_tid_address;
