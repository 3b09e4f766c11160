/* Patching a site that has trapped, while other threads may be running it. Callers take turns. */
#pragma once

#include "arch/x86_64/patch.h"

/* The jump replaces exactly one instruction, so no thread can be, or go, inside it. If that is too
 * short, a short jump leads to an island: padding that nothing runs, which takes the long one. */
typedef struct LateSite {
    Site site;
    uint8_t length; /* Of the instruction at site.start. */
    Code island;    /* Empty if there is no need of one. */
} LateSite;

enum { ARCH_LATE_STUB_MAX = 96 };

/* Where late stubs lead. */
void arch_late_entry(void);

/* With the decoder open. Returns false if the `syscall` at `call` must go on trapping. */
bool arch_late_plan(uint8_t *call, FunctionFinder *find, const void *table, LateSite *late);

/* Says that a mapping will hold stubs. Returns false if there are too many. */
bool arch_late_add_space(Code space);

/* Whether stubs in `space` are within a jump of the site. */
bool arch_late_reaches(const LateSite *late, Code space);

/* Returns the stub's size, or 0 if something is out of reach. */
size_t arch_late_write_stub(const LateSite *late, uint8_t *stub);

/* Has the site, which must be writable, go to `stub`. After `barrier`, no processor may run bytes
 * that it fetched before. */
void arch_late_divert(const LateSite *late, const uint8_t *stub, void (*barrier)(void *),
                      void *arg);

/* For a site of libc's, while the process has one thread: writes a stub that leads to the same
 * entry as patch.h's, and diverts the site there. Returns the stub's size, or 0 if it is out of
 * reach. */
size_t arch_late_patch_early(const LateSite *late, uint8_t *stub, const void *entry);
