/* Where libc's code is. */
#pragma once

#include "runtime/sys.h"
#include "shim/base/object_code.h"

/* A function of libc's to replace. `*original` gets a way to call it as it was. */
typedef struct Detour {
    const char *name;
    const void *replacement;
    void **original;
} Detour;

/* Call one of these first, while the process has one kernel thread. */
const ObjectCode *libc_code(void);
bool libc_has_unwind_tables(void);

/* Whether this is in libc's code. */
bool libc_holds(uintptr_t address);

/* Whether a system call that returns to `pc` was made by its own wrapper, not by syscall(). */
bool libc_is_wrapper(uintptr_t pc);
