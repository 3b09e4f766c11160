/* Direct waits: a G blocks in the kernel in the place of a park. On that G. */
#pragma once

#include "runtime/mechanism/model.h"

/* Around such a call, with the P given up. */
void direct_begin(M *m, G *g);
void direct_end(M *m);

/* After one, before its M begins a new run. */
void direct_learn(M *m, G *g, Nanos now);
