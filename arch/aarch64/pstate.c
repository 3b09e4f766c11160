/* The bits of PSTATE, other than the flags, that a call keeps. rt_sigreturn loads them all, so a
 * Frame that lacked SSBS would leave its kernel thread without speculative store bypass for good.
 *
 * Linux hides SSBS on many processors that have it, so this asks what the kernel set it to. */
#include <linux/prctl.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

#include "arch/aarch64/state.h"

enum { PSTATE_STORE_BYPASS = 1 << 12 };

__attribute__((used)) bool arch_has_dit;
static _Atomic bool may_bypass_stores;

void pstate_init(void)
{
    long mode = arch_syscall(SYS_prctl, PR_GET_SPECULATION_CTRL, PR_SPEC_STORE_BYPASS, 0, 0, 0, 0);
    may_bypass_stores = mode > 0 && mode & PR_SPEC_ENABLE;
    arch_has_dit = getauxval(AT_HWCAP) & HWCAP_DIT;
}

uint64_t pstate_dit(void)
{
    uint64_t dit = 0;
    if (arch_has_dit)
        __asm__ volatile("mrs %0, S3_3_C4_C2_5" : "=r"(dit));
    return dit;
}

void pstate_note_call(const Frame *frame)
{
    const uint64_t *args = frame->regs;
    if (frame_number(frame) == SYS_prctl && (int)args[0] == PR_SET_SPECULATION_CTRL &&
        args[1] == PR_SPEC_STORE_BYPASS && args[2] != PR_SPEC_ENABLE)
        may_bypass_stores = false;
}

uint64_t pstate_modes(void)
{
    return pstate_dit() | (may_bypass_stores ? PSTATE_STORE_BYPASS : 0);
}
