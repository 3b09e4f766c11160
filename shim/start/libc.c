#include "shim/start/libc.h"

#include <gnu/lib-names.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "arch/frame.h"
#include "shim/eh_frame.h"
#include "shim/start/activate.h"
#include "shim/start/symbols.h"

#ifndef MADV_DONTNEED_LOCKED /* glibc 2.36 added the name. */
enum { MADV_DONTNEED_LOCKED = 24 };
#endif

enum { SITES_MAX = 1024 };

static __typeof__(pthread_create) *libc_create;
static uint8_t *libc_syscall;
static uint8_t unhooked[ARCH_JUMP_SIZE];
static bool is_hooked, is_patched;
static Code text, generic_wrapper;

/* By object, since another preloaded library may come between weft and libc. */
static void find_functions(void)
{
    if (libc_create)
        return;
    libc_create = symbol_find(LIBC_SO, "pthread_create");
    libc_syscall = symbol_find(LIBC_SO, "syscall");
}

static long protect(Code code, int rights)
{
    uintptr_t start = (uintptr_t)code.start & -(uintptr_t)ARCH_PAGE;
    return SYS(mprotect, start, (uintptr_t)code.end - start, rights);
}

/* Code stays executable while it is written, so a policy against that refuses at the first step,
 * not at the second, when there would be no way back. */
static bool unseal(Code code)
{
    return !protect(code, PROT_READ | PROT_WRITE | PROT_EXEC);
}

static void seal(Code code)
{
    protect(code, PROT_READ | PROT_EXEC);
}

static Code hook_site(void)
{
    return (Code){(uint8_t *)libc_create, (uint8_t *)libc_create + ARCH_JUMP_SIZE};
}

static int on_first_thread(pthread_t *thread, const pthread_attr_t *attributes,
                           void *(*body)(void *), void *arg)
{
    activate();
    INVARIANT(!is_hooked);
    return libc_create(thread, attributes, body, arg);
}

void libc_hook_first_thread(void)
{
    find_functions();
    Code site = hook_site();
    if (!libc_create || arch_has_breakpoint(site) || !unseal(site))
        return;
    memcpy(unhooked, site.start, sizeof unhooked);
    is_hooked = arch_patch_write_jump(site.start, on_first_thread);
    seal(site);
}

void libc_unhook_first_thread(bool may_write_code)
{
    Code site = hook_site();
    uintptr_t page = (uintptr_t)site.start & -(uintptr_t)ARCH_PAGE;
    if (!is_hooked)
        return;
    if (may_write_code && unseal(site)) {
        memcpy(site.start, unhooked, sizeof unhooked);
        seal(site);
    } else if (SYS(madvise, page, (uintptr_t)site.end - page, MADV_DONTNEED) &&
               SYS(madvise, page, (uintptr_t)site.end - page, MADV_DONTNEED_LOCKED)) {
        return; /* Dropping the private copy of the page would have brought back the file's. */
    }
    is_hooked = false;
}

static Code bounds_of(const struct dl_phdr_info *object, const ElfW(Phdr) * header)
{
    uint8_t *start = (uint8_t *)(object->dlpi_addr + header->p_vaddr);
    return (Code){start, start + header->p_memsz};
}

static Code segment_around(const struct dl_phdr_info *object, const uint8_t *address)
{
    for (int i = 0; i < object->dlpi_phnum; i++) {
        Code segment = bounds_of(object, &object->dlpi_phdr[i]);
        if (object->dlpi_phdr[i].p_type == PT_LOAD && address >= segment.start &&
            address < segment.end)
            return segment;
    }
    return (Code){0};
}

static int find_libc(struct dl_phdr_info *object, size_t size, void *result)
{
    UnwindTable *table = result;
    (void)size;
    text = segment_around(object, libc_syscall);
    for (int i = 0; text.start && i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type == PT_GNU_EH_FRAME) {
            table->header = bounds_of(object, &object->dlpi_phdr[i]).start;
            table->segment = segment_around(object, table->header);
        }
    }
    return text.start != NULL;
}

/* The sites of the detours come first. */
typedef struct Patches {
    const Detour *detours;
    size_t detour_count, count;
    Site sites[SITES_MAX];
} Patches;

static void plan_patches(Patches *patches, const UnwindTable *table)
{
    Site *sites = patches->sites;
    for (size_t i = 0; i < patches->detour_count; i++) {
        uint8_t *function = symbol_find(LIBC_SO, patches->detours[i].name);
        if (!function || !arch_patch_plan_detour((Code){function, text.end}, &sites[i]))
            patches->detour_count = 0;
    }
    size_t first = patches->detour_count;
    patches->count =
        first + arch_patch_plan(text, eh_frame_find, table, sites + first, SITES_MAX - first);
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

static bool write_patches(const Patches *patches)
{
    Code stubs = arch_stub_space();
    if (!unseal(text))
        return false;
    uint8_t *stub = write_detours(patches, stubs.start);
    for (const Site *site = patches->sites + patches->detour_count;
         site < patches->sites + patches->count && stub + ARCH_STUB_MAX <= stubs.end; site++) {
        size_t size = arch_patch_write_stub(site, stub, arch_gate_entry);
        if (size && arch_patch_write_jump(site->start, stub))
            stub += size;
    }
    seal(text);
    return true;
}

const char *libc_patch(const Detour *detours, size_t detour_count)
{
    static Patches patches;
    UnwindTable table = {0};
    if (is_patched)
        return NULL;
    find_functions();
    dl_iterate_phdr(find_libc, &table);
    if (!eh_frame_find(&table, libc_syscall, &generic_wrapper))
        return "libc has no unwind tables";
    const char *obstacle = arch_decoder_open();
    if (obstacle)
        return obstacle;
    patches.detours = detours;
    patches.detour_count = detour_count;
    plan_patches(&patches, &table);
    arch_decoder_close();
    if (unseal(arch_stub_space())) {
        is_patched = write_patches(&patches);
        seal(arch_stub_space());
    }
    return is_patched ? NULL : "a policy forbids writable code, as MemoryDenyWriteExecute does";
}

bool libc_is_wrapper(uintptr_t pc)
{
    const uint8_t *at = (const uint8_t *)pc;
    return at > text.start && at <= text.end &&
           !(at > generic_wrapper.start && at <= generic_wrapper.end);
}
