/* Changes to libc's code. Only while the process has one kernel thread, but for the last two. */
#pragma once

#include "runtime/sys.h"
#include "shim/start/object_code.h"

/* Makes libc's own pthread_create call activate() first, once. That catches threads which no export
 * sees: glibc's helpers, and those of libraries that use RTLD_NEXT. */
void libc_hook_first_thread(void);
void libc_unhook_first_thread(bool may_write_code);

/* A function of libc's to replace. `*original` gets a way to call it as it was. */
typedef struct Detour {
    const char *name;
    const void *replacement;
    void **original;
} Detour;

/* Returns NULL if libc has no unwind tables. */
const ObjectCode *libc_survey(void);

/* Whether this is in libc's code. */
bool libc_holds(uintptr_t address);

/* Whether a system call that returns to `pc` was made by its own wrapper, not by syscall(). */
bool libc_is_wrapper(uintptr_t pc);
