#include "shim/entry/start/rseq.h"

#include <linux/prctl.h>
#include <linux/rseq.h>
#include <sys/mman.h>

#include "runtime/sys.h"
#include "shim/base/user_memory.h"

/* glibc 2.35 added these. */
extern const ptrdiff_t rseq_offset __asm__("__rseq_offset") __attribute__((weak));
extern const unsigned rseq_size __asm__("__rseq_size") __attribute__((weak));

/* It is in memory that the loader has made read-only, unless the object was linked otherwise. The
 * kernel is asked to store there, since a fault would stop a debugger. */
static void clear_size(void)
{
    const unsigned none = 0;
    uintptr_t page = (uintptr_t)&rseq_size & -arch_page_size();
    bool is_read_only = SYS(prctl, PR_GET_PDEATHSIG, &rseq_size);
    if (is_read_only && SYS(mprotect, page, 1, PROT_READ | PROT_WRITE))
        return;
    COPY_OUT(&rseq_size, none);
    if (is_read_only)
        SYS(mprotect, page, 1, PROT_READ);
}

/* glibc registers an area for a new thread only if its creator has one. A size of 0 is how it tells
 * the program that there are none. */
void rseq_withdraw_from_libc(void)
{
    if (&rseq_size && rseq_size &&
        !SYS(rseq, arch_tls() + rseq_offset, rseq_size < 32 ? 32 : rseq_size, RSEQ_FLAG_UNREGISTER,
             ARCH_RSEQ_SIGNATURE))
        clear_size();
}

/* The kernel refuses a second area. */
bool rseq_is_registered(void)
{
    static struct rseq probe;
    long error = SYS(rseq, &probe, sizeof probe, 0, ARCH_RSEQ_SIGNATURE);
    if (!error)
        SYS(rseq, &probe, sizeof probe, RSEQ_FLAG_UNREGISTER, ARCH_RSEQ_SIGNATURE);
    return error == -EINVAL;
}
