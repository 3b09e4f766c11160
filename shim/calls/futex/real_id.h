/* Giving a Thread the id of its home, for locks whose owner the kernel reads. */
#pragma once

#include "shim/core/call/call.h"

/* The first returns the id. Holds nest. */
Handler sys_hold_real_id, sys_drop_real_id;

/* Callable as the program, on the Thread itself. */
bool real_id_is_held(Thread *thread);
