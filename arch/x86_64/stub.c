/* Writes what patch.c plans. A stub runs the instructions that the jump displaced, and enters the
 * gate. */
#include "arch/x86_64/stub.h"

#include <string.h>

enum { LOAD_SIZE = 7 };

/* Inside the library, so that it is within a jump's reach of libc. */
static _Alignas(ARCH_PAGE) uint8_t space[16 * ARCH_PAGE];

static struct {
    _Atomic size_t count;
    Code all[128];
} places;

Code arch_stub_space(void)
{
    return (Code){space, space + sizeof space};
}

bool stub_add_place(Code place)
{
    if (places.count == sizeof places.all / sizeof *places.all)
        return false;
    places.all[places.count] = place;
    places.count++;
    return true;
}

/* The object may have been unloaded, and another's code be in its place. */
static bool is_still_patch(const uint8_t *at)
{
    return *at == OPCODE_JUMP || *at == OPCODE_SHORT_JUMP || *at == OPCODE_INVALID;
}

bool stub_is_at(uintptr_t pc)
{
    for (size_t i = 0, count = places.count; i < count; i++) {
        Code place = places.all[i];
        if (code_holds(place, (const uint8_t *)pc) &&
            (place.end - place.start > 1 || is_still_patch(place.start)))
            return true;
    }
    return code_holds(arch_stub_space(), (const uint8_t *)pc);
}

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
    *from = OPCODE_JUMP;
    return true;
}

uint8_t *stub_write_head(const Site *site, uint8_t *stub, const uint8_t *resume, bool uses_r11)
{
    static const uint8_t loads[2][3] = {{0x48, 0x8d, 0x0d}, {0x4c, 0x8d, 0x1d}};
    size_t moved = site->call - site->start;
    bool reached = true;
    memcpy(stub, site->start, moved);
    for (size_t i = 0; i < moved; i++) {
        if (site->rip_relative & 1UL << i) {
            int32_t offset;
            memcpy(&offset, site->start + i, sizeof offset);
            reached &= write_offset(stub + i, site->start + i + sizeof offset + offset);
        }
    }
    memcpy(stub + moved, loads[uses_r11], sizeof *loads);
    reached &= write_offset(stub + moved + sizeof *loads, resume);
    return reached ? stub + moved + LOAD_SIZE : NULL;
}

size_t arch_patch_write_stub(const Site *site, uint8_t *stub, const void *entry)
{
    static const uint8_t call[] = {0x0f, 0x05};
    size_t moved = site->call - site->start;
    uint8_t *resume = site->call + ARCH_SYSCALL_SIZE;
    uint8_t *end = stub + moved + LOAD_SIZE + ARCH_JUMP_SIZE;
    bool reached = true;
    if (moved < ARCH_JUMP_SIZE) { /* The jump covers the site's `syscall`, so bring another. */
        memcpy(end, call, sizeof call);
        reached = arch_patch_write_jump(end + sizeof call, resume);
        resume = end + sizeof call;
        end = resume + ARCH_JUMP_SIZE;
    }
    uint8_t *jump = stub_write_head(site, stub, resume, false);
    return reached && jump && arch_patch_write_jump(jump, entry) ? end - stub : 0;
}

size_t arch_patch_write_trampoline(const Site *site, uint8_t *stub)
{
    size_t moved = site->call - site->start;
    memcpy(stub, site->start, moved);
    return arch_patch_write_jump(stub + moved, site->call) ? moved + ARCH_JUMP_SIZE : 0;
}
