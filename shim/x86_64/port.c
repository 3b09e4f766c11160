/* Only libc is patched, and only for speed: Syscall User Dispatch brings every other call. A
 * patched site keeps its `syscall`, so it needs no undoing. */
#include "shim/port.h"

#include <gnu/lib-names.h>

#include "arch/frame.h"
#include "arch/x86_64/patch.h"
#include "shim/start/code.h"
#include "shim/start/symbols.h"

enum { SITES_MAX = 1024 };

/* The sites of the detours come first. */
typedef struct Patches {
    const Detour *detours;
    size_t detour_count, count;
    Site sites[SITES_MAX];
} Patches;

static void plan_patches(Patches *patches, const Libc *libc)
{
    Site *sites = patches->sites;
    for (size_t i = 0; i < patches->detour_count; i++) {
        uint8_t *function = symbol_find(LIBC_SO, patches->detours[i].name);
        if (!function || !arch_patch_plan_detour((Code){function, libc->text.end}, &sites[i]))
            patches->detour_count = 0;
    }
    size_t first = patches->detour_count;
    patches->count = first + arch_patch_plan(libc->text, eh_frame_find, &libc->unwind,
                                             sites + first, SITES_MAX - first);
}

/* Everything is in one library, so what one detour can reach, all can. */
static uint8_t *write_detours(const Patches *patches, uint8_t *stub)
{
    for (size_t i = 0; i < patches->detour_count; i++) {
        size_t size = arch_patch_write_trampoline(&patches->sites[i], stub);
        *patches->detours[i].original = stub;
        if (!size ||
            !arch_patch_write_jump(patches->sites[i].start, patches->detours[i].replacement))
            break;
        stub += size;
    }
    return stub;
}

static bool write_patches(const Patches *patches, Code text)
{
    Code stubs = arch_stub_space();
    if (!code_unseal(text))
        return false;
    uint8_t *stub = write_detours(patches, stubs.start);
    for (const Site *site = patches->sites + patches->detour_count;
         site < patches->sites + patches->count && stub + ARCH_STUB_MAX <= stubs.end; site++) {
        size_t size = arch_patch_write_stub(site, stub, arch_gate_entry);
        if (size && arch_patch_write_jump(site->start, stub))
            stub += size;
    }
    code_protect(text, CODE_RIGHTS);
    return true;
}

const char *port_patch(const Libc *libc, const Detour *detours, size_t detour_count)
{
    static Patches patches;
    static bool is_patched;
    if (is_patched)
        return NULL;
    const char *obstacle = arch_decoder_open();
    if (obstacle)
        return obstacle;
    patches.detours = detours;
    patches.detour_count = detour_count;
    plan_patches(&patches, libc);
    arch_decoder_close();
    if (code_unseal(arch_stub_space())) {
        is_patched = write_patches(&patches, libc->text);
        code_protect(arch_stub_space(), CODE_RIGHTS);
    }
    return is_patched ? NULL : CODE_IS_FORBIDDEN;
}

void port_note_fork_child(void)
{
}

void port_stay_off(void)
{
}

void port_lock(void)
{
}

void port_unlock(void)
{
}

long port_change_memory(Call *call, Handler *change)
{
    return change(call);
}
