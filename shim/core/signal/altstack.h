/* Each Thread's alternate signal stack. On the calling G. */
#pragma once

#include "shim/core/thread/thread.h"

enum { ALTSTACK_AUTODISARM = (int)(1U << 31) };

bool altstack_holds(Thread *thread, uintptr_t sp);

/* Does what sigaltstack does for a Thread whose stack pointer is `sp`. */
long altstack_set(Thread *thread, stack_t stack, uintptr_t sp);

/* An alternate stack has no guard and may be tiny, so calls made on it trap until the Thread has a
 * gate stack. */
void altstack_note_position(Thread *thread, uintptr_t sp);
