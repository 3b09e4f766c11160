/* Giving a Thread the id of its home, for locks whose owner the kernel reads. */
#pragma once

#include "shim/core/call/call.h"

Handler sys_hold_real_id, sys_drop_real_id;

/* These run as the program, on the Thread itself. The first returns the id, or -1 if no kernel
 * thread can be made. Holds nest. */
int real_id_hold(Thread *thread);
void real_id_drop(Thread *thread);
bool real_id_is_held(Thread *thread);
