#include "shim/entry/gate/filter.h"

#include <linux/filter.h>
#include <linux/prctl.h>
#include <linux/seccomp.h>

#include "runtime/machine.h"
#include "shim/base/user_memory.h"
#include "shim/calls/threads/rseq.h"
#include "shim/calls/threads/state.h"
#include "shim/core/call/bound_call.h"
#include "shim/core/call/real.h"
#include "shim/core/files/files.h"
#include "shim/core/signal/proxy.h"
#include "shim/core/signal/sealed.h"
#include "shim/entry/gate/trial.h"
#include "shim/entry/gate/verdict.h"
#include "shim/entry/gate/watcher.h"

#define RETIRING_LIMIT SECOND

static bool may_kill_thread(long address)
{
    struct sock_fprog program;
    struct sock_filter step;
    if (COPY_IN(program, address))
        return false;
    for (unsigned i = 0; i < program.len && !COPY_IN(step, program.filter + i); i++)
        if (step.code == (BPF_RET | BPF_A) ||
            (step.code == (BPF_RET | BPF_K) &&
             (step.k & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_KILL_THREAD))
            return true;
    return false;
}

static bool needs_watcher(long address)
{
    return rseq_is_in_use || may_kill_thread(address);
}

/* Nobody will wait in the netpoller again, and a close must not have to tell it. */
static void forsake_files(void *unused)
{
    (void)unused;
    for (File *file = files_next_known(0); file; file = files_next_known(file->poll.fd + 1)) {
        lock_take(&file->poll.lock);
        netpoll_forsake(&file->poll);
        lock_drop(&file->poll.lock);
    }
}

/* The filter will cover weft's own kernel threads, and was not written for their calls. */
static void seal(void)
{
    files_make_way_for_good();
    sysmon_run(forsake_files, NULL);
    sealed_begin();
    sched_retire(clock_now() + RETIRING_LIMIT);
}

static bool is_ahead(Thread *thread, void *unused)
{
    (void)unused;
    return !verdict_is_behind(thread);
}

/* A seal is for good, so a call that is sure to fail must not bring one. Returns 0, or what the
 * call comes to. Given the call, the kernel could find that the Thread in the way had just ended.
 */
static long foresee_failure(Call *call)
{
    home_settle();
    if (trial_fails(call))
        return real_call(call);
    Thread *obstacle = thread_find(is_ahead, NULL);
    return !obstacle ? 0 : call->arg[1] & SECCOMP_FILTER_FLAG_TSYNC_ESRCH ? -ESRCH : obstacle->id;
}

static long prepare_everyone(Call *call)
{
    long failure = is_sealed() ? 0 : foresee_failure(call);
    if (failure)
        return failure;
    bool must_watch = needs_watcher(call->arg[2]);
    if (!is_sealed() && !bind_all(BOUND_FILTER))
        return -ENOMEM;
    FOR_EACH_THREAD (thread)
        if (must_watch && !watcher_start(thread->id))
            return -ENOMEM;
    if (!is_sealed())
        seal();
    return 0;
}

/* The process counts as sealed before weft's threads are silent, so a second caller must wait. */
static long prepare_in_turn(Call *call)
{
    static PER_RUN _Atomic bool is_taken;
    for (; atomic_exchange(&is_taken, true); home_settle())
        g_park(clock_now() + MILLISECOND);
    long failure = prepare_everyone(call);
    is_taken = false;
    return failure;
}

static long install_everywhere(Call *call)
{
    long failure = prepare_in_turn(call);
    if (failure)
        return failure;
    uint16_t filters = verdict_copy_filter(call->arg[2]);
    long result = real_call(call);
    /* A thread that could not take the filter, unless it is a listener's descriptor. */
    if (result > 0 && !(call->arg[1] & SECCOMP_FILTER_FLAG_TSYNC_ESRCH))
        return proxy_principal((int)result);
    if (result >= 0) {
        FOR_EACH_THREAD (thread)
            verdict_adopt(thread, filters);
    }
    return result;
}

static long install_here(Call *call, bool is_strict)
{
    int tid = call->thread->id;
    uint16_t filters = is_strict ? 0 : verdict_copy_filter(call->arg[2]);
    if ((is_strict || needs_watcher(call->arg[2])) &&
        (bind_by_id(tid, BOUND_PRIVATE) < 0 || !watcher_start(tid)))
        return -ENOMEM;
    long result = bind_for_call(call, BOUND_FILTER | (is_strict ? BOUND_STRICT : 0));
    if (result >= 0)
        verdict_adopt(call->thread, filters);
    return result;
}

long sys_seccomp(Call *call)
{
    unsigned operation = call->arg[0];
    if (operation == SECCOMP_SET_MODE_STRICT && !call->arg[1] && !call->arg[2])
        return install_here(call, true);
    /* Libraries pass no program to learn which flags the kernel knows. */
    if (operation != SECCOMP_SET_MODE_FILTER || !call->arg[2])
        return real_call(call);
    return call->arg[1] & SECCOMP_FILTER_FLAG_TSYNC ? install_everywhere(call)
                                                    : install_here(call, false);
}

long sys_prctl_or_filter(Call *call)
{
    return (int)call->arg[0] == PR_SET_SECCOMP
               ? install_here(call, call->arg[1] == SECCOMP_MODE_STRICT)
               : sys_prctl(call);
}
