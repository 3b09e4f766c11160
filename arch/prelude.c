/* The tables of arch/linking.h. Each processor's prelude.S has the code. */
#include "arch/linking.h"

extern char arch_prelude_0[], arch_prelude_1[], arch_prelude_2[];

/* Only the assembly names it, which link-time optimisation cannot see. */
__attribute__((used)) Prelude arch_preludes[3];
void *const arch_prelude_entries[3] = {arch_prelude_0, arch_prelude_1, arch_prelude_2};
