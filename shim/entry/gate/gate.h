/* The one way in for the program's system calls, and the one way back out. */
#pragma once

#include "runtime/sched.h"

/* Readies the calling kernel thread to run Gs. Returns 0 or minus an error. */
long gate_prepare_thread(M *m);

/* What runs on a borrowed stack: for a trapped call, and for a G that only needs attention. */
void gate_serve_trap(Frame *frame, long unused);
noreturn void gate_leave(Frame *frame, long restart);
