/* See arch/linking.h. */
#include "arch/linking.h"

#include <sys/auxv.h>
#include <sys/ifunc.h>
#include <sys/mman.h>

bool arch_relocation_is_address(unsigned type)
{
    return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT || type == R_AARCH64_ABS64;
}

void *arch_call_resolver(void *resolver)
{
    __ifunc_arg_t features = {sizeof features, getauxval(AT_HWCAP), getauxval(AT_HWCAP2)};
    return ((void *(*)(uint64_t, const __ifunc_arg_t *))resolver)(
        features._hwcap | _IFUNC_ARG_HWCAP, &features);
}

/* The segment is one note, whose contents are properties: a type, a size, and padded data. */
static bool has_landing_pads(const uint32_t *note, size_t size)
{
    enum { NOTE_HEAD = 4 };
    const uint32_t *end = note + size / sizeof *note;
    for (const uint32_t *at = note + NOTE_HEAD; at + 3 <= end; at += 2 + (at[1] + 7UL) / 8 * 2)
        if (at[0] == GNU_PROPERTY_AARCH64_FEATURE_1_AND)
            return at[2] & GNU_PROPERTY_AARCH64_FEATURE_1_BTI;
    return false;
}

int arch_code_guard(const struct dl_phdr_info *object)
{
    for (const ElfW(Phdr) *at = object->dlpi_phdr; at < object->dlpi_phdr + object->dlpi_phnum;
         at++)
        if (at->p_type == PT_GNU_PROPERTY && getauxval(AT_HWCAP2) & HWCAP2_BTI &&
            has_landing_pads((const uint32_t *)(object->dlpi_addr + at->p_vaddr), at->p_memsz))
            return PROT_BTI;
    return 0;
}
