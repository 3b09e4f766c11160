/* When weft's kernel threads are all that stands in the way of such a call, weft stops. The process
 * is then a plain one, as a forked child is, and activates again at its next thread. Restarting the
 * Ms instead would not do: after CLONE_NEWPID the kernel makes no more threads. */
#include "shim/entry/gate/single.h"

#include <linux/nsfs.h>
#include <linux/prctl.h>
#include <linux/sched.h>

#include "arch/frame.h"
#include "shim/base/first_thread.h"
#include "shim/calls/memory/stacks.h"
#include "shim/calls/threads/rseq.h"
#include "shim/calls/threads/state.h"
#include "shim/core/call/bound_call.h"
#include "shim/core/call/real.h"
#include "shim/core/signal/lifecycle.h"
#include "shim/core/signal/state.h"
#include "shim/core/thread/binding.h"
#include "shim/entry/gate/borrowed_stack.h"
#include "shim/entry/gate/unmanaged.h"
#include "shim/entry/port/port.h"
#include "shim/entry/trace/stats.h"
#include "shim/entry/trace/timeline.h"

#define RELEASE_LIMIT (2 * SECOND)

/* A filter may forbid every call that weft would make. */
static bool is_alone_and_free(Thread *thread)
{
    return !(thread_bound(thread) & (BOUND_FILTER | BOUND_WATCHED)) && !thread_find_other(thread);
}

/* A thread stays in its group for a moment after it can be joined. This call changes nothing, and
 * fails until then; or for good, if the kernel has threads of its own here, as for io_uring. */
static void await_release(void)
{
    Nanos deadline = clock_now() + RELEASE_LIMIT;
    while (SYS(unshare, CLONE_SIGHAND) == -EINVAL && clock_now() < deadline)
        thread_nap();
}

static noreturn void stop_and_call(Call *call)
{
    Thread *thread = call->thread;
    home_enter();
    timeline_finish();
    stats_print();
    sched_stop();
    await_release();
    stacks_trim(true);
    borrowed_stacks_release();

    real_mask(SIG_SETMASK, ALL_SIGNALS);
    signals_hand_back(thread);
    rseq_hand_back(thread);
    SYS(set_tid_address, thread->clear_tid);
    SYS(prctl, PR_SET_NAME, thread->name);
    arch_release_calls();
    gate_dismantle(0);
    port_note_fork_child();
    first_thread_hook_again();
    frame_set_result(call->frame,
                     arch_syscall(call->number, call->arg[0], call->arg[1], 0, 0, 0, 0));
    arch_signal_return(call->frame, signal_mask(thread), signal_altstack(thread));
}

/* A first thread that has ended still counts, in the kernel too. */
static void stop_if_possible(Call *call)
{
    if (call->thread == thread_first && !signals_need_relay(call->thread))
        stop_and_call(call);
}

long sys_unshare_or_stop(Call *call)
{
    long result = sys_unshare(call);
    if (result == -EINVAL &&
        call->arg[0] & (CLONE_NEWUSER | CLONE_THREAD | CLONE_SIGHAND | CLONE_VM) &&
        is_alone_and_free(call->thread))
        stop_if_possible(call);
    return result;
}

long sys_setns(Call *call)
{
    long result = sys_binding(call);
    if ((result != -EINVAL && result != -EUSERS) || !is_alone_and_free(call->thread))
        return result;
    long kinds = (int)call->arg[1] ? (int)call->arg[1] : SYS(ioctl, call->arg[0], NS_GET_NSTYPE);
    if (kinds > 0 && kinds & (CLONE_NEWUSER | CLONE_NEWTIME))
        stop_if_possible(call);
    /* For a mount namespace it is enough that no other thread shares the working directory. */
    if (kinds == CLONE_NEWNS && bind_by_id(call->thread->id, BOUND_STATE) > 0 &&
        !SYS(unshare, CLONE_FS))
        return real_call(call);
    return result;
}
