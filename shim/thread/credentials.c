/* glibc's wrappers promise to change every thread, and the raw calls change one. So the first reach
 * every kernel thread, weft's own too, and the second bind. */
#include "shim/thread/credentials.h"

#include "runtime/kick.h"
#include "shim/start/libc.h"
#include "shim/thread/bind.h"

static long apply(void *arg)
{
    const Call *call = arg;
    return arch_syscall(call->number, call->arg[0], call->arg[1], call->arg[2], 0, 0, 0);
}

/* glibc, too, ends a process whose threads disagree. */
static void follow(void *call)
{
    if (apply(call))
        die("a kernel thread could not follow a change of credentials");
}

long sys_set_credentials(Call *call)
{
    if (!libc_is_wrapper(frame_pc(call->frame)))
        return sys_binding(call);
    return kick_everyone(apply, follow, call);
}
