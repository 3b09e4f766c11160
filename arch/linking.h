/* What rebinding a dynamic symbol needs from a processor. */
#pragma once

#include <elf.h>
#include <stdbool.h>

/* Whether a relocation of this type leaves a symbol's address in a whole word. */
static inline bool arch_relocation_is_address(unsigned type)
{
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
}

/* A prelude stands in for a function that takes no floating-point arguments. It calls `before` and
 * then jumps to `target`, which still sees the caller's return address, as dlsym must. */
typedef struct Prelude {
    void (*before)(void);
    void *target;
} Prelude;

extern Prelude arch_preludes[3];
extern void *const arch_prelude_entries[3];
