/* Turning weft on, and off again. */
#pragma once

#include "runtime/sys.h"

/* True in a process whose threads are Gs, and in a child that shares its memory. */
extern _Atomic bool weft_is_active;

/* Call before the program makes a thread. Does nothing once the matter is settled. */
void activate(void);

/* In a forked child, with every signal blocked: makes it a plain process that can activate anew. */
void deactivate_child(bool shares_files, bool may_write_code);
