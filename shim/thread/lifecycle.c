#include "shim/thread/lifecycle.h"

#include <linux/prctl.h>
#include <linux/sched.h>
#include <string.h>

#include "arch/frame.h"
#include "runtime/gtable.h"
#include "runtime/sched.h"
#include "shim/foreign/foreign.h"
#include "shim/gate/interlude.h"
#include "shim/io/files.h"
#include "shim/signal/lend.h"
#include "shim/signal/process.h"
#include "shim/signal/queue.h"
#include "shim/signal/set.h"
#include "shim/start/report.h"
#include "shim/sync/futex.h"
#include "shim/sync/futex_table.h"
#include "shim/sync/robust.h"
#include "shim/thread/bind.h"
#include "shim/thread/credentials.h"
#include "shim/thread/fork.h"
#include "shim/thread/ids.h"
#include "shim/thread/stacks.h"
#include "shim/trace/timeline.h"

static const uint64_t NEEDED_FLAGS = CLONE_VM | CLONE_SIGHAND | CLONE_THREAD;
static const uint64_t SHARING_FLAGS = CLONE_FS | CLONE_FILES | CLONE_SYSVSEM;
static const uint64_t OPTIONAL_FLAGS = CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_SETTID |
                                       CLONE_CHILD_CLEARTID | CLONE_DETACHED | CLONE_PARENT |
                                       CLONE_UNTRACED | CLONE_PTRACE | CLONE_IO | CSIGNAL;

static PER_RUN _Atomic int first_exit_status;

bool lifecycle_adopt_first(Thread *thread, SignalSet mask, SignalSet pending)
{
    size_t size;
    thread_first = thread->futex.thread = thread;
    thread->tid = thread->id = sched.pid;
    thread->mask = mask;
    if (arch_needs_whole_state())
        thread->g.context.attention |= ATTENTION_WHOLE_STATE;
    SYS(sigaltstack, NULL, &thread->altstack);
    thread->altstack.ss_flags &= ~SS_ONSTACK;
    SYS(prctl, PR_GET_NAME, thread->name);
    SYS(get_robust_list, 0, &thread->robust_list, &size);
    SYS(prctl, PR_GET_TID_ADDRESS, &thread->clear_tid);
    if (!futex_table_init() || !files_init() || !stacks_init())
        return false;
    lend_reclaim(thread, pending);
    return true;
}

static void inherit(Thread *child, Thread *parent, const struct clone_args *args)
{
    POKE(child->mask, PEEK(parent->mask));
    POKE(child->g.context.attention, PEEK(parent->g.context.attention) & ATTENTION_WHOLE_STATE);
    POKE(child->bound, 0);
    POKE(child->offered, 0);
    POKE(child->has_pi_waiters, false);
    memcpy(child->name, parent->name, sizeof child->name);
    child->altstack = (stack_t){.ss_flags = SS_DISABLE};
    child->clear_tid = args->flags & CLONE_CHILD_CLEARTID ? (int *)args->child_tid : NULL;
    child->libc_tid = args->flags & CLONE_PARENT_SETTID ? (int *)args->parent_tid : NULL;
    child->futex.thread = child;
    child->robust_list = NULL;
    child->shared_locks = 0;
    child->new_stack = NULL;
    child->is_parent = false;
}

static long make_thread(Call *call, const struct clone_args *args)
{
    Thread *parent = call->thread;
    if ((args->flags & NEEDED_FLAGS) != NEEDED_FLAGS || !args->stack ||
        args->flags & ~(NEEDED_FLAGS | SHARING_FLAGS | OPTIONAL_FLAGS))
        return -EINVAL;
    Thread *child = (Thread *)g_alloc();
    if (!child)
        return -EAGAIN;
    int tid = child->id = id_take(child);
    inherit(child, parent, args);
    uint64_t unshared = ~args->flags & (CLONE_FS | CLONE_FILES);
    if (!tid || (UNLIKELY(PEEK(parent->bound) & BOUND_INHERITED || unshared) &&
                 !credentials_bind_new_thread(child, parent, unshared))) {
        if (tid)
            id_release(tid);
        g_free(&child->g);
        return -EAGAIN;
    }
    uintptr_t tls = args->flags & CLONE_SETTLS ? args->tls : arch_tls();
    arch_context_clone(&child->g.context, call->frame, args->stack + args->stack_size, tls);
    stacks_note_clone(parent, tls);
    /* Pairs with thread_next and thread_lock_by_id. */
    atomic_store_explicit(&child->tid, tid, memory_order_release);
    if (args->flags & CLONE_PARENT_SETTID)
        COPY_OUT(args->parent_tid, tid);
    if (args->flags & CLONE_CHILD_SETTID)
        COPY_OUT(args->child_tid, tid);
    process_offer_noticed(child, ~PEEK(child->mask));
    g_start(&child->g);
    return tid;
}

long sys_clone(Call *call)
{
    struct clone_args args;
    args.flags = (uint32_t)call->arg[0];
    args.stack = call->arg[1];
    args.stack_size = 0;
    args.parent_tid = call->arg[2];
    args.child_tid = call->arg[ARCH_CLONE_CHILD_TID];
    args.tls = call->arg[ARCH_CLONE_TLS];
    if (args.flags & CLONE_THREAD)
        return make_thread(call, &args);
    call->arg[1] = 0;
    return fork_process(call, args.flags, args.stack);
}

long sys_clone3(Call *call)
{
    struct clone_args args;
    size_t size = call->arg[1];
    if (size < CLONE_ARGS_SIZE_VER0 || size > ARCH_PAGE)
        return size > ARCH_PAGE ? -E2BIG : -EINVAL;
    size = size < sizeof args ? size : sizeof args;
    if (arch_copy(&args, (const void *)call->arg[0], size))
        return -EFAULT;
    if (!args.stack != !args.stack_size || (args.flags & CLONE_THREAD && args.exit_signal))
        return -EINVAL;
    if (args.flags & CLONE_THREAD)
        return make_thread(call, &args);
    uintptr_t sp = args.stack + args.stack_size;
    args.stack = args.stack_size = 0;
    call->arg[0] = (long)&args;
    call->arg[1] = (long)size;
    return fork_process(call, args.flags, sp);
}

static void finish_reports(void)
{
    timeline_finish();
    foreign_report_missing();
    report_stats();
}

long sys_exit_group(Call *call)
{
    finish_reports();
    return SYS(exit_group, call->arg[0]);
}

static bool is_any(Thread *thread, void *unused)
{
    (void)thread, (void)unused;
    return true;
}

static COLD void exit_if_last(void)
{
    if (thread_find(is_any, NULL))
        return;
    finish_reports();
    SYS(exit_group, atomic_load(&first_exit_status));
}

long sys_exit(Call *call)
{
    Thread *thread = call->thread;
    int tid = PEEK(thread->tid);
    if (thread == thread_first)
        first_exit_status = (int)call->arg[0];
    /* A thread of glibc's that skips glibc's exit may be in a handler, above a condition's wait. */
    if (UNLIKELY(thread->robust_list && !signal_is_in_libc_section(PEEK(thread->mask))))
        futex_withdraw_all(thread);
    POKE(thread->mask, ALL_SIGNALS);
    robust_release_all(thread);
    lock_take(&thread->lock);
    atomic_store(&thread->tid, 0);
    if (UNLIKELY(PEEK(thread->pending)))
        queue_discard(thread, ALL_SIGNALS);
    lock_drop(&thread->lock);
    if (UNLIKELY(atomic_load(&thread->has_pi_waiters)))
        futex_pi_abandon_all(tid);
    /* After the store to `tid`; a router sets `offered` and then reads that. */
    if (UNLIKELY(atomic_load(&thread->offered)))
        process_decline(thread);
    if (UNLIKELY(!atomic_load(&thread_first->tid)))
        exit_if_last();
    credentials_note_exit(thread);
    if (call_is_in_interlude(call))
        interlude_abandon(call->frame);
    g_exit();
}

/* The stack is glibc's again once the word reads 0, so this is one write that follows all of the
 * G's. A copy may go by bytes, and orders nothing. Pairs with pthread_join and the stack cache. */
static bool clear_id(uint32_t *word, uint32_t likely_value)
{
    uint32_t value = likely_value, seen;
    do {
        seen = value;
        if (arch_cas32(word, &value, 0))
            return false;
    } while (value != seen);
    return true;
}

void lifecycle_reap(G *g)
{
    Thread *thread = (Thread *)g;
    if (UNLIKELY(thread->shared_locks))
        robust_await_kernel(thread);
    if (thread->clear_tid && clear_id((uint32_t *)thread->clear_tid, thread->id))
        futex_wake_one((uintptr_t)thread->clear_tid);
    if (thread->id != sched.pid)
        id_release(thread->id);
}

long sys_set_tid_address(Call *call)
{
    call->thread->clear_tid = (int *)call->arg[0];
    return PEEK(call->thread->tid);
}
