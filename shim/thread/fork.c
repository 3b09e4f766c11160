/* A Thread forks on its home, and keeps the home while it has children: the kernel sends a child
 * its parent-death signal when the kernel thread that made it ends. */
#include "shim/thread/fork.h"

#include <linux/prctl.h>
#include <linux/sched.h>
#include <string.h>
#include <sys/wait.h>

#include "arch/frame.h"
#include "runtime/home.h"
#include "runtime/kick.h"
#include "shim/gate/gate.h"
#include "shim/io/files.h"
#include "shim/io/hidden.h"
#include "shim/port.h"
#include "shim/signal/action.h"
#include "shim/signal/process.h"
#include "shim/start/activate.h"
#include "shim/thread/bind.h"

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

static void start_outsider(void *arg)
{
    const Birth *birth = arg;
    gate_become_outsider();
    if (!(birth->flags & CLONE_SIGHAND))
        action_restore_real();
    resume_child(birth);
}

static long clone_suspending(const Call *call, const Birth *birth)
{
    struct {
        char stack[SCRATCH_SIZE];
        Birth birth;
    } scratch;
    scratch.birth = *birth;
    return arch_clone_outsider(call->number, call->arg, &scratch.birth, start_outsider);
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
    return arch_clone_outsider(call->number, call->arg, copy, start_outsider);
}

static long clone_apart(const Call *call, const Birth *birth)
{
    const long *arg = call->arg;
    long pid = arch_syscall(call->number, arg[0], arg[1], arg[2], arg[3], arg[4], arg[5]);
    if (!pid) {
        deactivate_child(birth->flags & CLONE_FILES, !birth->is_filtered);
        resume_child(birth);
    }
    return pid;
}

static long clone_here(const Call *call, Birth *birth)
{
    call_enter(CALL_MAY_BLOCK, false);
    /* The child must find these whole. Their holder may be waiting for this M to take a kick. */
    bool is_copy = !(birth->flags & CLONE_VM);
    if (is_copy) {
        port_lock();
        hidden_lock();
        action_lock();
    }
    real_mask(SIG_SETMASK, ALL_SIGNALS & ~SIGNAL_BIT(SIGSYS));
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
    if (!call_is_in_interlude(call))
        return NEEDS_INTERLUDE;
    Birth birth = {.frame = *call->frame,
                   .flags = flags,
                   .mask = PEEK(thread->mask),
                   .altstack = thread->altstack,
                   .is_filtered = PEEK(thread->bound) & BOUND_FILTER};
    frame_set_result(&birth.frame, 0);
    if (sp)
        frame_set_sp(&birth.frame, sp);
    lock_take(&thread->lock);
    memcpy(birth.name, thread->name, sizeof birth.name);
    thread->is_parent = thread->is_parent || home_hold(&thread->g, HOME_CLEAN);
    lock_drop(&thread->lock);
    if (!thread->is_parent)
        return -EAGAIN;
    home_visit();
    long pid = clone_here(call, &birth);
    home_unpin();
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

static void look_for_children(void *has_children)
{
    *(bool *)has_children =
        SYS(waitid, P_ALL, 0, NULL, WEXITED | WNOHANG | WNOWAIT | __WNOTHREAD | __WALL) != -ECHILD;
}

static void release_home_if_childless(Thread *thread)
{
    bool has_children = true;
    if (thread->is_parent && thread != thread_first && !PEEK(thread->bound))
        kick_errand(PEEK(thread->g.home), look_for_children, &has_children);
    if (has_children)
        return;
    lock_take(&thread->lock);
    thread->is_parent = false;
    home_release(&thread->g, true);
    lock_drop(&thread->lock);
}

long sys_wait(Call *call)
{
    long options = call->arg[call->number == SYS_waitid ? 3 : 2];
    if (options & WNOHANG)
        call->kind = CALL_BRIEF;
    long result = options & __WNOTHREAD ? bind_call_at_home(call) : real_call(call);
    if (result > 0 || (!result && call->number == SYS_waitid)) {
        process_route_arrivals(); /* SIGCHLD is due before the call returns. */
        release_home_if_childless(call->thread);
    }
    return result;
}
