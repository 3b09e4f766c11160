/* Patches are only for speed: Syscall User Dispatch brings every other call. So at activation they
 * go into libc alone, which makes most calls and holds no data among its code. A patched site keeps
 * its `syscall`, so it needs no undoing. */
#include <gnu/lib-names.h>

#include "arch/frame.h"
#include "arch/x86_64/late.h"
#include "shim/base/code.h"
#include "shim/base/symbols.h"
#include "shim/entry/port/port.h"
#include "shim/entry/port/x86_64/trapped_sites.h"

enum { SITES_MAX = 1024 };

typedef struct Plan {
    size_t count;
    Site sites[SITES_MAX];
} Plan;

static void plan_detours(Plan *plan, const ObjectCode *libc, const Detour *detours, size_t count)
{
    plan->count = count;
    for (size_t i = 0; i < count; i++) {
        uint8_t *function = symbol_find(LIBC_SO, detours[i].name);
        if (!function || !arch_patch_plan_detour((Code){function, libc->text.end}, &plan->sites[i]))
            plan->count = 0;
    }
}

/* Everything is in one library, so what one detour can reach, all can. */
static uint8_t *write_detours(const Plan *plan, const Detour *detours, uint8_t *stub)
{
    for (size_t i = 0; i < plan->count; i++) {
        size_t size = arch_patch_write_trampoline(&plan->sites[i], stub);
        *detours[i].original = stub;
        if (!size || !arch_patch_write_jump(plan->sites[i].start, detours[i].replacement))
            break;
        stub += size;
    }
    return stub;
}

static uint8_t *write_calls(const Plan *plan, uint8_t *stub)
{
    for (const Site *site = plan->sites;
         site < plan->sites + plan->count && stub + ARCH_STUB_MAX <= arch_stub_space().end;
         site++) {
        size_t size = arch_patch_write_stub(site, stub, arch_gate_entry);
        if (size && arch_patch_write_jump(site->start, stub))
            stub += size;
    }
    return stub;
}

/* These go first, since the other jumps leave their functions impossible to decode. */
static uint8_t *write_leftovers(const Leftovers *leftovers, const ObjectCode *libc, uint8_t *stub)
{
    LateSite late;
    for (size_t i = 0; i < leftovers->count; i++)
        if (arch_late_plan(leftovers->calls[i], eh_frame_find, &libc->unwind, &late))
            stub += arch_late_patch_early(&late, stub, arch_gate_entry);
    return stub;
}

/* Returns false if code may not be written. */
static bool patch_libc(const ObjectCode *libc, const Detour *detours, size_t detour_count)
{
    static Plan entries, calls;
    Leftovers leftovers;
    plan_detours(&entries, libc, detours, detour_count);
    calls.count = arch_patch_plan(libc->text, eh_frame_find, &libc->unwind, calls.sites, SITES_MAX,
                                  &leftovers);
    if (!code_unseal(arch_stub_space()))
        return false;
    bool is_open = code_unseal(libc->text);
    if (is_open) {
        uint8_t *stub = write_leftovers(&leftovers, libc, arch_stub_space().start);
        trapped_sites_init(write_calls(&calls, write_detours(&entries, detours, stub)));
        code_protect(libc->text, libc->rights);
    }
    code_protect(arch_stub_space(), CODE_RIGHTS);
    return is_open;
}

const char *port_patch(const ObjectCode *libc, const Detour *detours, size_t detour_count)
{
    static bool is_patched;
    if (is_patched)
        return NULL;
    long error = arch_decoder_open();
    if (error)
        return error == -ENOMEM ? "memory is short" : CODE_IS_FORBIDDEN;
    is_patched = patch_libc(libc, detours, detour_count);
    arch_decoder_close();
    return is_patched ? NULL : CODE_IS_FORBIDDEN;
}

void port_note_fork_child(void)
{
}

void port_stay_off(void)
{
}
