#pragma once

#include <sys/syscall.h>

enum { GUARD_INSTALL = 102 };

/* A number that the kernel leaves unused. The workload tells the injector with it. */
#define SYS_MAIN_HAS_BEGUN SYS_tuxcall

/* Loads what the workload cannot do without. Call it before anything is made scarce. */
void workload_prepare(void);

/* Uses each part of weft and checks the results. It leaves out a stage, and prints "skipped", only
 * on an error that kernel threads could get as well. Signal handlers may interrupt it. */
void workload_run(void);
