#include "shim/base/first_thread.h"

#include <gnu/lib-names.h>
#include <pthread.h>
#include <string.h>

#include "shim/base/code.h"
#include "shim/base/libc.h"
#include "shim/base/symbols.h"

static __typeof__(pthread_create) *libc_create;
static void (*hook)(void);
static uint8_t unhooked[ARCH_JUMP_SIZE];
static bool is_hooked;

static void seal_hook(Code site)
{
    __builtin___clear_cache((char *)site.start, (char *)site.end);
    code_protect(site, libc_code()->rights);
}

static Code hook_site(void)
{
    return (Code){(uint8_t *)libc_create, (uint8_t *)libc_create + ARCH_JUMP_SIZE};
}

static int on_first_thread(pthread_t *thread, const pthread_attr_t *attributes,
                           void *(*body)(void *), void *arg)
{
    hook();
    INVARIANT(!is_hooked);
    return libc_create(thread, attributes, body, arg);
}

void first_thread_hook(void (*before)(void))
{
    hook = before;
    libc_create = symbol_find(LIBC_SO, "pthread_create");
    libc_code();
    first_thread_hook_again();
}

void first_thread_hook_again(void)
{
    Code site = hook_site();
    if (!libc_create || arch_has_breakpoint(site) || !code_unseal(site))
        return;
    memcpy(unhooked, site.start, sizeof unhooked);
    is_hooked = arch_patch_write_jump(site.start, on_first_thread);
    seal_hook(site);
}

void first_thread_unhook(bool may_write_code)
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
