#include "shim/calls/threads/state.h"

#include <linux/io_uring.h>
#include <linux/perf_event.h>
#include <linux/prctl.h>
#include <linux/sched.h>

#include "shim/base/user_memory.h"
#include "shim/calls/threads/credentials.h"
#include "shim/core/call/bound_call.h"
#include "shim/core/call/real.h"
#include "shim/core/signal/mask.h"
#include "shim/core/signal/state.h"
#include "shim/core/thread/binding.h"
#include "shim/core/thread/slack.h"

enum { PR_SET_MDWE_ = 65, PR_GET_MDWE_, PR_SET_MEMORY_MERGE_, PR_GET_MEMORY_MERGE_ };
enum { PR_SME_GET_VL_ = 64, PR_PAC_GET_ENABLED_KEYS_ = 61, PR_GET_AUXV_ = 0x41555856 };

/* Whether the option only reads, or acts on the whole process. */
static bool changes_no_thread(const Call *call)
{
    switch ((int)call->arg[0]) {
    case PR_GET_DUMPABLE:
    case PR_SET_DUMPABLE:
    case PR_GET_KEEPCAPS:
    case PR_GET_TIMING:
    case PR_GET_SECCOMP:
    case PR_CAPBSET_READ:
    case PR_GET_TSC:
    case PR_GET_SECUREBITS:
    case PR_MCE_KILL_GET:
    case PR_SET_MM:
    case PR_SET_PTRACER:
    case PR_SET_CHILD_SUBREAPER:
    case PR_GET_CHILD_SUBREAPER:
    case PR_GET_NO_NEW_PRIVS:
    case PR_SET_THP_DISABLE:
    case PR_GET_THP_DISABLE:
    case PR_GET_SPECULATION_CTRL:
    case PR_GET_IO_FLUSHER:
    case PR_SVE_GET_VL:
    case PR_SME_GET_VL_:
    case PR_PAC_GET_ENABLED_KEYS_:
    case PR_GET_TAGGED_ADDR_CTRL:
    case PR_SET_VMA:
    case PR_SET_MDWE_:
    case PR_GET_MDWE_:
    case PR_SET_MEMORY_MERGE_:
    case PR_GET_MEMORY_MERGE_:
    case PR_GET_AUXV_:
        return true;
    default:
        return false;
    }
}

/* The first thread's name is the process's, so the kernel must know it too. */
static long set_own_name(Call *call)
{
    long error = call->thread == thread_first ? bind_call_at_home(call) : 0;
    return error ? error
                 : thread_set_name(PEEK(call->thread->tid), (const char *)call->arg[1], SIZE_MAX);
}

static bool kernel_has_slack(Thread *thread)
{
    return slack_of(thread)->current == SLACK_UNKNOWN || thread_priority(thread) > 0;
}

/* The leader's shows in /proc, and a bound Thread's waits are the kernel's. */
static long set_slack(Call *call)
{
    Thread *thread = call->thread;
    uint64_t slack = call->arg[1] ? (uint64_t)call->arg[1] : slack_of(thread)->initial;
    long error = 0;
    if (slack < SLACK_UNKNOWN)
        call->arg[1] = (long)slack;
    if (kernel_has_slack(thread) || slack >= SLACK_UNKNOWN)
        error = sys_binding(call);
    else if (thread == thread_first || thread_bound(thread))
        error = bind_call_at_home(call);
    if (!error && !kernel_has_slack(thread))
        slack_set(thread, slack);
    return error;
}

long sys_prctl(Call *call)
{
    Thread *thread = call->thread;
    switch ((int)call->arg[0]) {
    case PR_SET_NAME:
        return set_own_name(call);
    case PR_GET_NAME:
        return COPY_OUT(call->arg[1], thread->name);
    case PR_GET_TIMERSLACK:
        return kernel_has_slack(thread) ? real_call(call) : slack_of(thread)->current;
    case PR_SET_TIMERSLACK:
        return set_slack(call);
    case PR_GET_TID_ADDRESS:
        return COPY_OUT(call->arg[1], thread->clear_tid);
    case PR_SET_SYSCALL_USER_DISPATCH:
        return -EINVAL; /* As on a kernel without it. */
    case PR_SET_TSC:
        if (call->arg[1] == PR_TSC_SIGSEGV)
            clock_use(NULL); /* The vDSO reads the counter that this bans. */
        return sys_binding(call);
    case PR_SET_KEEPCAPS:
    case PR_SET_SECUREBITS:
    case PR_CAPBSET_DROP:
    case PR_SET_NO_NEW_PRIVS:
        return sys_set_own_credentials(call);
    case PR_CAP_AMBIENT:
        return call->arg[1] == PR_CAP_AMBIENT_IS_SET ? real_call(call)
                                                     : sys_set_own_credentials(call);
    case PR_GET_PDEATHSIG:
        return bind_call_at_home(call);
    case PR_SET_PDEATHSIG:
        return thread == thread_first ? bind_call_at_home(call) : sys_binding_privately(call);
    default:
        return changes_no_thread(call) ? real_call(call) : sys_binding(call);
    }
}

long sys_unshare(Call *call)
{
    if (!call->arg[0])
        return 0;
    return bind_for_call(call, BOUND_STATE | (call->arg[0] & CLONE_FILES ? BOUND_FILES : 0));
}

/* What a Thread can set and then put back, as libnuma does to find out what the kernel offers. */
typedef struct Preferences {
    long persona, memory_policy;
    uint64_t nodes[1024 / 64];
} Preferences;

static void read_preferences(void *into)
{
    Preferences *preferences = into;
    preferences->persona = SYS(personality, ~0U);
    SYS(get_mempolicy, &preferences->memory_policy, preferences->nodes,
        sizeof preferences->nodes * 8);
}

static bool has_shared_preferences(void)
{
    Preferences own = {0}, shared = {0};
    read_preferences(&own);
    sysmon_run(read_preferences, &shared);
    bool are_same = own.persona == shared.persona && own.memory_policy == shared.memory_policy;
    for (size_t i = 0; i < COUNT_OF(own.nodes); i++)
        are_same &= own.nodes[i] == shared.nodes[i];
    return are_same;
}

long sys_set_preference(Call *call)
{
    long result = bind_for_call(call, BOUND_PREFERENCES);
    if (!is_error(result) && !(thread_bound(call->thread) & BOUND_FILTER) &&
        has_shared_preferences())
        bind_undo(call->thread, BOUND_PREFERENCES);
    return result;
}

long sys_personality(Call *call)
{
    return (unsigned)call->arg[0] == ~0U ? real_call(call) : sys_set_preference(call);
}

long sys_perf_event_open(Call *call)
{
    int tid = (int)call->arg[1] ? (int)call->arg[1] : PEEK(call->thread->tid);
    long home = call->arg[4] & PERF_FLAG_PID_CGROUP ? -ESRCH : bind_by_id(tid, BOUND_STATE);
    if (home > 0)
        call->arg[1] = home;
    return home == -EAGAIN ? home : real_call(call);
}

/* The kernel's mask is weft's, so the Thread takes on the call's mask in its place. */
static long call_with_mask(Call *call, Handler *handler, long mask, long size)
{
    long error = mask_begin_swap(call->thread, mask, size);
    return error ? error : mask_end_swap(call->thread, handler(call));
}

long sys_io_uring_enter(Call *call)
{
    struct io_uring_getevents_arg extra;
    long mask = call->arg[4], size = call->arg[5];
    if (!(call->arg[3] & IORING_ENTER_GETEVENTS))
        return sys_binding_privately(call);
    if (!(call->arg[3] & IORING_ENTER_EXT_ARG)) {
        call->arg[4] = 0;
    } else if (size != sizeof extra || COPY_IN(extra, mask)) {
        mask = 0;
    } else {
        mask = (long)extra.sigmask;
        size = extra.sigmask_sz;
        extra.sigmask = 0;
        call->arg[4] = (long)&extra;
    }
    return call_with_mask(call, sys_binding_privately, mask, size);
}

long sys_io_pgetevents(Call *call)
{
    long mask_and_size[2] = {0};
    if (call->arg[5] && COPY_IN(mask_and_size, call->arg[5]))
        return -EFAULT;
    call->arg[5] = 0;
    long result = call_with_mask(call, real_call, mask_and_size[0], mask_and_size[1]);
    return result == RESTART_IF_ALLOWED ? -EINTR : result;
}
