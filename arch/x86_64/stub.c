/* Writes what patch.c plans. A stub runs the instructions that the jump displaced, and enters the
 * gate. */
#include <string.h>

#include "arch/x86_64/patch.h"

static bool write_offset(uint8_t *field, const void *target)
{
    intptr_t distance = (intptr_t)target - (intptr_t)(field + sizeof(int32_t));
    int32_t offset = (int32_t)distance;
    if (offset != distance)
        return false;
    memcpy(field, &offset, sizeof offset);
    return true;
}

bool arch_patch_write_jump(uint8_t *from, const void *to)
{
    if (!write_offset(from + 1, to))
        return false;
    *from = 0xe9;
    return true;
}

size_t arch_patch_write_stub(const Site *site, uint8_t *stub, const void *entry)
{
    static const uint8_t load_rcx[] = {0x48, 0x8d, 0x0d}, call[] = {0x0f, 0x05};
    size_t moved = site->call - site->start;
    uint8_t *resume = site->call + ARCH_SYSCALL_SIZE;
    uint8_t *jump = stub + moved + sizeof load_rcx + sizeof(int32_t);
    uint8_t *end = jump + ARCH_JUMP_SIZE;
    bool reached = true;
    memcpy(stub, site->start, moved);
    for (size_t i = 0; i < moved; i++) {
        if (site->rip_relative & 1UL << i) {
            int32_t offset;
            memcpy(&offset, site->start + i, sizeof offset);
            reached &= write_offset(stub + i, site->start + i + sizeof offset + offset);
        }
    }
    if (moved < ARCH_JUMP_SIZE) { /* The jump covers the site's `syscall`, so bring another. */
        memcpy(end, call, sizeof call);
        reached &= arch_patch_write_jump(end + sizeof call, resume);
        resume = end + sizeof call;
        end = resume + ARCH_JUMP_SIZE;
    }
    memcpy(stub + moved, load_rcx, sizeof load_rcx);
    reached &= write_offset(stub + moved + sizeof load_rcx, resume);
    reached &= arch_patch_write_jump(jump, entry);
    return reached ? end - stub : 0;
}

size_t arch_patch_write_trampoline(const Site *site, uint8_t *stub)
{
    size_t moved = site->call - site->start;
    memcpy(stub, site->start, moved);
    return arch_patch_write_jump(stub + moved, site->call) ? moved + ARCH_JUMP_SIZE : 0;
}
