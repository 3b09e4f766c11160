#include "shim/calls/threads/make.h"

#include <linux/prctl.h>
#include <linux/sched.h>
#include <string.h>

#include "arch/frame.h"
#include "shim/base/user_memory.h"
#include "shim/calls/threads/credentials.h"
#include "shim/calls/threads/rseq.h"
#include "shim/core/signal/lifecycle.h"
#include "shim/core/signal/process.h"
#include "shim/core/signal/state.h"
#include "shim/core/thread/binding.h"
#include "shim/core/thread/gate_stack.h"
#include "shim/core/thread/ids.h"
#include "shim/core/thread/slack.h"

static const uint64_t NEEDED_FLAGS = CLONE_VM | CLONE_SIGHAND | CLONE_THREAD;
static const uint64_t SHARING_FLAGS = CLONE_FS | CLONE_FILES | CLONE_SYSVSEM;
static const uint64_t OPTIONAL_FLAGS = CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_SETTID |
                                       CLONE_CHILD_CLEARTID | CLONE_DETACHED | CLONE_PARENT |
                                       CLONE_UNTRACED | CLONE_PTRACE | CLONE_IO | CSIGNAL;

void thread_adopt_first(Thread *thread)
{
    thread_first = thread;
    thread->tid = thread->id = process_id;
    gate_stack_adopt_first(thread);
    if (arch_needs_whole_state())
        *thread_attention(thread) |= ATTENTION_WHOLE_STATE;
    SYS(prctl, PR_GET_NAME, thread->name);
    SYS(prctl, PR_GET_TID_ADDRESS, &thread->clear_tid);
}

static Thread *new_thread(void)
{
    Thread *thread = thread_of(g_alloc());
    if (UNLIKELY(thread == thread_first)) /* It lingers after its end, as in the kernel. */
        thread = thread_of(g_alloc());
    if (!thread)
        return NULL;
    if (UNLIKELY(ids_are_scarce()))
        run_unfiltered(ids_grow, NULL);
    if (UNLIKELY(!(thread->id = id_take(thread)))) {
        g_free(thread_g(thread));
        return NULL;
    }
    /* By words: at this size a string instruction takes several times as long. */
    for (size_t i = 0; i < sizeof thread->parts / sizeof(uint64_t); i++)
        ((uint64_t *)&thread->parts)[i] = 0;
    return thread;
}

static void inherit(Thread *child, Thread *parent, const struct clone_args *args)
{
    POKE(*thread_attention(child), PEEK(*thread_attention(parent)) & ATTENTION_WHOLE_STATE);
    memcpy(child->name, parent->name, sizeof child->name);
    child->stack_kib = args->stack_size >> 10;
    child->clear_tid = args->flags & CLONE_CHILD_CLEARTID ? (int *)args->child_tid : NULL;
    child->libc_tid = args->flags & CLONE_PARENT_SETTID ? (int *)args->parent_tid : NULL;
    signals_inherit(child, parent);
    rseq_inherit(child, parent);
    slack_inherit(child, parent);
}

long thread_make(Call *call, const struct clone_args *args)
{
    Thread *parent = call->thread;
    if ((args->flags & NEEDED_FLAGS) != NEEDED_FLAGS || !args->stack ||
        args->flags & ~(NEEDED_FLAGS | SHARING_FLAGS | OPTIONAL_FLAGS))
        return -EINVAL;
    Thread *child = new_thread();
    if (!child)
        return -EAGAIN;
    int tid = child->id;
    inherit(child, parent, args);
    uint64_t unshared = ~args->flags & (CLONE_FS | CLONE_FILES);
    bind_begin_making(parent);
    if (UNLIKELY(thread_bound(parent) & BOUND_INHERITED || unshared) &&
        !credentials_bind_new_thread(child, parent, unshared)) {
        bind_end_making(parent);
        id_release(tid);
        g_free(thread_g(child));
        return -EAGAIN;
    }
    uintptr_t tls = args->flags & CLONE_SETTLS ? args->tls : arch_tls();
    gate_stack_prepare(child, args->stack + args->stack_size, args->stack_size);
    arch_context_clone(g_context(thread_g(child)), call->frame, args->stack + args->stack_size,
                       tls);
    chaos_window();
    /* Pairs with thread_next and thread_lock_by_id. */
    atomic_store_explicit(&child->tid, tid, memory_order_release);
    bind_end_making(parent);
    if (args->flags & CLONE_PARENT_SETTID)
        COPY_OUT(args->parent_tid, tid);
    if (args->flags & CLONE_CHILD_SETTID)
        COPY_OUT(args->child_tid, tid);
    process_offer_noticed(child, ~signal_mask(child));
    g_start(thread_g(child));
    return tid;
}

long sys_set_tid_address(Call *call)
{
    call->thread->clear_tid = (int *)call->arg[0];
    return PEEK(call->thread->tid);
}
