/* See arch/linking.h. */
#include "arch/linking.h"

bool arch_relocation_is_address(unsigned type)
{
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
}

void *arch_call_resolver(void *resolver)
{
    return ((void *(*)(void))resolver)();
}

int arch_code_guard(const struct dl_phdr_info *object)
{
    (void)object;
    return 0;
}
