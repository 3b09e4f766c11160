/* The size that the kernel's descriptor table would have without weft's descriptors. select looks
 * at no more of its sets than that, which lets a program pass it getdtablesize(). On a G. */
#pragma once

#include "shim/core/thread/thread.h"

/* At activation. */
void table_size_init(unsigned size);

/* The smaller of that size and `count`. */
unsigned table_size_clamp(Thread *thread, unsigned count);

/* Call when the program has chosen a new descriptor's number, and before it closes any. */
void table_size_note_chosen(long fd);
void table_size_note_closing(Thread *thread, unsigned first, unsigned last);
