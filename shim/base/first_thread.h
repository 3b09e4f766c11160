/* A jump at the start of libc's own pthread_create. It catches threads which no export sees:
 * glibc's helpers, and those of libraries that use RTLD_NEXT. Only while the process has one kernel
 * thread. */
#pragma once

#include <stdbool.h>

/* `before` must unhook it. */
void first_thread_hook(void (*before)(void));
void first_thread_unhook(bool may_write_code);

/* For a forked child. */
void first_thread_hook_again(void);
