#include "shim/start/libc.h"

#include <gnu/lib-names.h>
#include <link.h>
#include <pthread.h>
#include <string.h>

#include "arch/linking.h"
#include "shim/start/activate.h"
#include "shim/start/code.h"
#include "shim/start/symbols.h"

#ifndef MADV_DONTNEED_LOCKED /* glibc 2.36 added the name. */
enum { MADV_DONTNEED_LOCKED = 24 };
#endif

static __typeof__(pthread_create) *libc_create;
static uint8_t *libc_syscall;
static uint8_t unhooked[ARCH_JUMP_SIZE];
static bool is_hooked;
static Libc libc;
static Code generic_wrapper;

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

static int find_libc(struct dl_phdr_info *object, size_t size, void *unused)
{
    UnwindTable *table = &libc.unwind;
    (void)size, (void)unused;
    libc.text = segment_around(object, libc_syscall);
    for (int i = 0; libc.text.start && i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type == PT_GNU_EH_FRAME) {
            table->header = bounds_of(object, &object->dlpi_phdr[i]).start;
            table->segment = segment_around(object, table->header);
        }
    }
    if (!libc.text.start)
        return false;
    libc.rights = CODE_RIGHTS | arch_code_guard(object);
    return true;
}

/* By object, since another preloaded library may come between weft and libc. */
static void find_functions(void)
{
    if (libc_create)
        return;
    libc_create = symbol_find(LIBC_SO, "pthread_create");
    libc_syscall = symbol_find(LIBC_SO, "syscall");
    dl_iterate_phdr(find_libc, NULL);
}

static void seal_hook(Code site)
{
    __builtin___clear_cache((char *)site.start, (char *)site.end);
    code_protect(site, libc.rights);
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
    if (!libc_create || arch_has_breakpoint(site) || !code_unseal(site))
        return;
    memcpy(unhooked, site.start, sizeof unhooked);
    is_hooked = arch_patch_write_jump(site.start, on_first_thread);
    seal_hook(site);
}

void libc_unhook_first_thread(bool may_write_code)
{
    Code site = hook_site();
    uintptr_t page = (uintptr_t)site.start & -arch_page_size();
    if (!is_hooked)
        return;
    if (may_write_code && code_unseal(site)) {
        memcpy(site.start, unhooked, sizeof unhooked);
        seal_hook(site);
    } else if (SYS(madvise, page, (uintptr_t)site.end - page, MADV_DONTNEED) &&
               SYS(madvise, page, (uintptr_t)site.end - page, MADV_DONTNEED_LOCKED)) {
        return; /* Dropping the private copy of the page would have brought back the file's. */
    }
    is_hooked = false;
}

const Libc *libc_survey(void)
{
    find_functions();
    return eh_frame_find(&libc.unwind, libc_syscall, &generic_wrapper) ? &libc : NULL;
}

bool libc_holds(uintptr_t address)
{
    return address >= (uintptr_t)libc.text.start && address < (uintptr_t)libc.text.end;
}

bool libc_is_wrapper(uintptr_t pc)
{
    const uint8_t *at = (const uint8_t *)pc;
    return libc_holds(pc - 1) && !(at > generic_wrapper.start && at <= generic_wrapper.end);
}
