/* Finds a loaded object's code. Only while the process has one kernel thread. */
#pragma once

#include "shim/base/eh_frame.h"

typedef struct ObjectCode {
    Code text;
    int rights; /* Of the text. */
    UnwindTable unwind;
} ObjectCode;

/* The segment that holds `function`. All zero if there is none. */
ObjectCode object_code_around(const void *function);
