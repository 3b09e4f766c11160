#include <asm/prctl.h>

#include "arch/frame.h"
#include "shim/base/user_memory.h"
#include "shim/calls/threads/state.h"
#include "shim/core/call/bound_call.h"
#include "shim/core/call/real.h"

/* GS is weft's. */
long sys_arch_prctl(Call *call)
{
    const uintptr_t none = 0;
    long result;
    switch ((int)call->arg[0]) {
    case ARCH_SET_GS:
        return call->arg[1] ? -EPERM : 0;
    case ARCH_GET_GS:
        return COPY_OUT(call->arg[1], none);
    case ARCH_SET_FS:
        if (!(result = SYS(arch_prctl, ARCH_SET_FS, call->arg[1])))
            g_context(thread_g(call->thread))->tls = call->arg[1];
        return result;
    case ARCH_SET_CPUID:
        return sys_binding(call);
    default:
        result = real_call(call);
        if (call->arg[0] == ARCH_REQ_XCOMP_PERM && arch_needs_whole_state())
            FOR_EACH_THREAD (thread)
                *thread_attention(thread) |= ATTENTION_WHOLE_STATE;
        return result;
    }
}
