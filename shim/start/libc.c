#include "shim/start/libc.h"

#include <gnu/lib-names.h>
#include <pthread.h>
#include <string.h>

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
static ObjectCode libc;
static Code generic_wrapper;

/* By object, since another preloaded library may come between weft and libc. */
static void find_functions(void)
{
    if (libc_create)
        return;
    libc_create = symbol_find(LIBC_SO, "pthread_create");
    libc_syscall = symbol_find(LIBC_SO, "syscall");
    libc = object_code_around(libc_syscall);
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

const ObjectCode *libc_survey(void)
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
