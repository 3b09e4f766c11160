/* A seccomp filter can kill one kernel thread, and nothing runs there to say so. A Thread under
 * such a filter has a watcher: a kernel thread that waits for the home's end, and then ends the
 * Thread. */
#pragma once

#include <stdbool.h>

/* On a G: gives one to the bound Thread `tid`, unless it has one. Returns false if it cannot. */
bool watcher_start(int tid);
