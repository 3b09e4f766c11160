/* For functions that stand in front of libc's. They run as the program does: they may be
 * preempted, may use libc, and may not use the runtime. */
#pragma once

#include <dlfcn.h>

#include "runtime/sys.h"

#define EXPORT __attribute__((visibility("default")))

/* The function that `name` would be without weft. Found on first use, which may come before any
 * constructor has run. */
#define NEXT(name)                                       \
    ({                                                   \
        static __typeof__(name) *_Atomic next;           \
        __typeof__(name) *found = PEEK(next);            \
        if (UNLIKELY(!found))                            \
            POKE(next, found = dlsym(RTLD_NEXT, #name)); \
        found;                                           \
    })
