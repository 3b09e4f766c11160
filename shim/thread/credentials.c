/* glibc's wrappers promise to change every thread, and the raw calls change one. So the first reach
 * every kernel thread, weft's own too, and the second bind. */
#include "shim/thread/credentials.h"

#include "runtime/kick.h"
#include "shim/signal/action.h"
#include "shim/signal/deliver.h"
#include "shim/start/libc.h"
#include "shim/thread/bind.h"

static PER_RUN _Atomic bool do_threads_disagree;

static long apply(void *arg)
{
    const Call *call = arg;
    return arch_syscall(call->number, call->arg[0], call->arg[1], call->arg[2], call->arg[3],
                        call->arg[4], 0);
}

static void follow(void *call)
{
    if (apply(call))
        do_threads_disagree = true;
}

/* As glibc does. If a handler returns, the call is made again, and then the signal is fatal. */
static long abort_process(Thread *thread)
{
    static PER_RUN _Atomic bool has_tried;
    if (atomic_exchange(&has_tried, true))
        action_reset(SIGABRT);
    deliver_force(thread, &(siginfo_t){.si_signo = SIGABRT, .si_code = SI_TKILL});
    return RESTART_ALWAYS;
}

static long change_everyone(Call *call)
{
    long result = kick_everyone(apply, follow, call);
    return do_threads_disagree ? abort_process(call->thread) : result;
}

static bool is_alone(const Thread *self)
{
    FOR_EACH_THREAD (thread)
        if (thread != self)
            return false;
    return true;
}

/* What a lone thread gives up, the whole process has given up. */
long sys_set_own_credentials(Call *call)
{
    return !PEEK(call->thread->bound) && is_alone(call->thread) ? change_everyone(call)
                                                                : sys_binding(call);
}

long sys_set_credentials(Call *call)
{
    return libc_is_wrapper(frame_pc(call->frame)) ? change_everyone(call)
                                                  : sys_set_own_credentials(call);
}
