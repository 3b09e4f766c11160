#include "shim/entry/gate/fork.h"

#include <linux/prctl.h>
#include <linux/sched.h>
#include <string.h>

#include "arch/frame.h"
#include "shim/base/first_thread.h"
#include "shim/base/user_memory.h"
#include "shim/calls/futex/outsiders.h"
#include "shim/calls/processes/children.h"
#include "shim/calls/threads/rseq.h"
#include "shim/core/files/files.h"
#include "shim/core/hidden/hidden.h"
#include "shim/core/signal/action.h"
#include "shim/core/signal/forkers.h"
#include "shim/core/signal/state.h"
#include "shim/core/thread/binding.h"
#include "shim/core/thread/slack.h"
#include "shim/entry/gate/unmanaged.h"
#include "shim/entry/port/port.h"

enum { SCRATCH_SIZE = 2 * ARCH_PAGE };

/* What a child needs in order to leave weft. */
typedef struct Birth {
    Frame frame;
    uint64_t flags;
    SignalSet mask;
    stack_t altstack;
    char name[16];
    bool is_filtered;
} Birth;

static noreturn void resume_child(const Birth *birth)
{
    if (!birth->is_filtered)
        SYS(prctl, PR_SET_NAME, birth->name);
    arch_signal_return(&birth->frame, birth->mask, birth->altstack);
}

static void start_unmanaged(void *arg)
{
    const Birth *birth = arg;
    gate_become_unmanaged();
    if (!(birth->flags & CLONE_SIGHAND))
        action_restore_real(birth->flags);
    resume_child(birth);
}

static long clone_suspending(const Call *call, const Birth *birth)
{
    struct {
        char stack[SCRATCH_SIZE];
        Birth birth;
    } scratch;
    scratch.birth = *birth;
    return arch_clone_unmanaged(call->number, call->arg, &scratch.birth, start_unmanaged);
}

/* The parent goes on at once, so the child's Birth lies on the child's own stack. */
static long clone_alongside(const Call *call, Birth *birth)
{
    size_t size = arch_frame_state_size(&birth->frame);
    uintptr_t state = (frame_sp(&birth->frame) - ARCH_RED_ZONE - size) & -64UL;
    Birth *copy = (Birth *)state - 1;
    monopoly_forbid();
    birth->altstack = (stack_t){.ss_flags = SS_DISABLE};
    long error = arch_copy((void *)state, birth->frame.state, size);
    birth->frame.state = (void *)state;
    if (error || COPY_OUT(copy, *birth))
        return -EFAULT;
    if (!(birth->flags & CLONE_SETTLS))
        arch_share_tls();
    return arch_clone_unmanaged(call->number, call->arg, copy, start_unmanaged);
}

static long clone_apart(const Call *call, const Birth *birth)
{
    const long *arg = call->arg;
    Thread own = *call->thread; /* The child finds weft's memory zero. */
    uintptr_t tls = arch_tls();
    long pid = arch_syscall(call->number, arg[0], arg[1], arg[2], arg[3], arg[4], arg[5]);
    if (!pid) {
        /* It is a plain process, which activates at its own first thread. */
        arch_regain_tls(tls);
        gate_dismantle(birth->flags);
        if (!birth->is_filtered) {
            rseq_hand_back(&own);
            port_note_fork_child();
            first_thread_hook_again();
        }
        resume_child(birth);
    }
    return pid;
}

static long clone_here(const Call *call, Birth *birth)
{
    call_enter(CALL_MAY_BLOCK, false);
    /* A copy must find these whole. Their holder may be waiting for this M to take a kick. */
    bool is_copy = !(birth->flags & CLONE_VM);
    if (is_copy) {
        port_lock();
        hidden_lock();
        action_lock();
    }
    real_mask(SIG_SETMASK, ALL_SIGNALS & ~SIGNAL_BIT(SIGSYS));
    if (birth->flags & CLONE_FILES)
        files_note_unseen_closes();
    files_note_sharing();
    long pid = is_copy                      ? clone_apart(call, birth)
               : birth->flags & CLONE_VFORK ? clone_suspending(call, birth)
                                            : clone_alongside(call, birth);
    files_note_sharing();
    if (is_copy) {
        action_unlock();
        hidden_unlock();
        port_unlock();
    }
    real_mask(SIG_SETMASK, ~RESERVED_SIGNALS);
    call_leave();
    return pid;
}

long fork_process(Call *call, uint64_t flags, uintptr_t sp)
{
    Thread *thread = call->thread;
    if (!call_has_borrowed_stack(call))
        return NEEDS_BORROWED_STACK;
    Birth birth = {.frame = *call->frame,
                   .flags = flags,
                   .mask = signal_mask(thread),
                   .altstack = signal_altstack(thread),
                   .is_filtered = thread_bound(thread) & BOUND_FILTER};
    frame_set_result(&birth.frame, 0);
    if (sp)
        frame_set_sp(&birth.frame, sp);
    lock_take(&thread->lock);
    memcpy(birth.name, thread->name, sizeof birth.name);
    lock_drop(&thread->lock);
    if (!children_hold_home(thread))
        return -EAGAIN;
    /* posix_spawn's child is glibc's own code, which uses no futex. */
    bool is_guest =
        flags & CLONE_VM && flags & CLONE_VFORK && !signal_is_in_libc_section(birth.mask);
    if (flags & CLONE_VM && !(flags & CLONE_VFORK))
        outsiders_admit_helper();
    /* The leader cannot serve the other threads while the child suspends it. */
    if (thread == thread_first && flags & CLONE_VFORK)
        home_relieve_leader();
    home_enter();
    if (is_guest)
        outsiders_begin_visit(); /* Now, or the leader might answer the bell and then come here. */
    forkers_begin(thread);
    long lent = slack_lend(thread), pid = clone_here(call, &birth);
    slack_take_back(lent);
    forkers_end(thread, pid);
    if (children_keep_home(thread))
        home_linger();
    else
        home_unpin();
    if (is_guest)
        outsiders_end_visit();
    return pid;
}

long sys_fork(Call *call)
{
    return fork_process(call, 0, 0);
}

long sys_vfork(Call *call)
{
    return fork_process(call, CLONE_VM | CLONE_VFORK, 0);
}
