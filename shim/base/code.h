/* Changing the rights of code. Callable anywhere. */
#pragma once

#include <sys/mman.h>

#include "arch/patch.h"
#include "runtime/sys.h"

#ifndef MADV_DONTNEED_LOCKED /* glibc 2.36 added the name. */
enum { MADV_DONTNEED_LOCKED = 24 };
#endif

#define CODE_IS_FORBIDDEN "a policy forbids writable code, as MemoryDenyWriteExecute does"

enum { CODE_RIGHTS = PROT_READ | PROT_EXEC };

static inline long code_protect(Code code, int rights)
{
    uintptr_t start = (uintptr_t)code.start & -arch_page_size();
    return SYS(mprotect, start, (uintptr_t)code.end - start, rights);
}

/* Code stays executable while it is written, so a policy against that refuses at the first step,
 * not at the second, when there would be no way back. */
static inline bool code_unseal(Code code)
{
    return !code_protect(code, CODE_RIGHTS | PROT_WRITE);
}
