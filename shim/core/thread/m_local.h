/* What the shim keeps for each M. */
#pragma once

#include "runtime/machine.h"
#include "shim/core/thread/thread.h"

typedef struct MLocal {
    PART(spare_stack, 8); /* It goes on to the next kernel thread on this M. */

    /* All zero on a new kernel thread. */
    struct {
        PART(interruptions, 136);
        PART(caught_signal, 128);
        PART(robust_list, 8);
        PART(foreign_calls, 8);
        PART(credentials, 8);
        PART(traps, 8);
        PART(signal_tally, 16);
    } parts;
} MLocal;

_Static_assert(sizeof(MLocal) <= M_LOCAL_SIZE, "the runtime has room for it");
