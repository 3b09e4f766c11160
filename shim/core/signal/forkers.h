/* Which Thread made each child process, since the kernel prefers it for the child's SIGCHLD. */
#pragma once

#include "shim/core/thread/thread.h"

/* On a Thread, around the call that makes a child. `pid` is that call's result. */
void forkers_begin(Thread *thread);
void forkers_end(Thread *thread, long pid);

/* On any M. Whether any Thread but the first has made a child. */
bool forkers_are_known(void);

/* On any M. The id of the Thread that made `pid`, or 0. It is a hint: pids share slots. */
int forkers_find(int pid);
