/* What rebinding a dynamic symbol needs from a processor. */
#pragma once

#include <link.h>
#include <stdbool.h>

/* Whether a relocation of this type leaves a symbol's address in a whole word. */
bool arch_relocation_is_address(unsigned type);

/* Calls the resolver of an indirect function as the loader does. */
void *arch_call_resolver(void *resolver);

/* The rights beyond reading and running that the loader gave an object's code. */
int arch_code_guard(const struct dl_phdr_info *object);

/* A prelude stands in for a function that takes no floating-point arguments. It calls `before` and
 * then jumps to `target`, which still sees the caller's return address, as dlsym must. */
typedef struct Prelude {
    void (*before)(void);
    void *target;
} Prelude;

extern Prelude arch_preludes[3];
extern void *const arch_prelude_entries[3];
