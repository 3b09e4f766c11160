#include "shim/entry/gate/exit.h"

#include "runtime/machine.h"
#include "shim/calls/futex/lifecycle.h"
#include "shim/calls/futex/real_id.h"
#include "shim/calls/processes/children.h"
#include "shim/calls/processes/exec.h"
#include "shim/calls/threads/credentials.h"
#include "shim/calls/threads/rseq.h"
#include "shim/calls/time/usage.h"
#include "shim/core/signal/action.h"
#include "shim/core/signal/lifecycle.h"
#include "shim/core/thread/binding.h"
#include "shim/core/thread/gate_stack.h"
#include "shim/core/thread/ids.h"
#include "shim/entry/foreign/foreign.h"
#include "shim/entry/gate/borrowed_stack.h"
#include "shim/entry/gate/verdict.h"
#include "shim/entry/trace/ended.h"
#include "shim/entry/trace/stats.h"
#include "shim/entry/trace/timeline.h"

static PER_RUN _Atomic int first_exit_status;

static void finish_reports(void)
{
    timeline_finish();
    foreign_report_missing();
    stats_print();
}

long sys_exit_group(Call *call)
{
    finish_reports();
    return SYS(exit_group, call->arg[0]);
}

/* In a sealed process the watcher is under the filter too, and nobody watches the watcher. */
static bool may_raise(Thread *thread, int signal)
{
    Call reset = {.number = SYS_rt_sigaction, .arg = {signal}, .thread = thread};
    Call send = {
        .number = SYS_tgkill, .arg = {process_id, m_tid(m_current()), signal}, .thread = thread};
    return !is_sealed() || (!verdict_refuses(&reset) && !verdict_refuses(&send));
}

/* `signal` is what killed the Thread, if anything did. */
static COLD void exit_if_last(Thread *thread, int signal)
{
    if (thread_find_other(NULL))
        return;
    finish_reports();
    if (signal && may_raise(thread, signal)) {
        action_make_really_fatal(signal);
        SYS(tgkill, process_id, m_tid(m_current()), signal);
    }
    SYS(exit_group, signal ? KILLED_STATUS + signal : atomic_load(&first_exit_status));
}

static void end_thread(Thread *thread, int signal)
{
    ended_note(thread);
    futex_begin_exit(thread);
    signals_begin_exit(thread);
    credentials_begin_exit(thread);
    lock_take(&thread->lock);
    MONOPOLY_STORE((_Atomic uint32_t *)&thread->tid, thread->id, 0);
    lock_drop(&thread->lock);
    futex_end_exit(thread);
    signals_end_exit(thread);
    if (UNLIKELY(!atomic_load(&thread_first->tid)))
        exit_if_last(thread, signal);
    credentials_note_exit(thread);
}

/* The Thread may make no other call, or none that frees its rseq area. */
static bool leaves_exit_to_watcher(Thread *thread)
{
    return thread_bound(thread) & BOUND_STRICT || rseq_stays_at_home(thread);
}

long sys_exit(Call *call)
{
    Thread *thread = call->thread;
    if (thread == thread_first)
        first_exit_status = (int)call->arg[0];
    if (UNLIKELY(thread_bound(thread) & BOUND_FILTER) && leaves_exit_to_watcher(thread)) {
        home_settle();
        if (call_has_borrowed_stack(call))
            borrowed_stack_abandon(call->frame);
        SYS(exit, call->arg[0]);
    }
    end_thread(thread, 0);
    /* Its home must end, and so release those locks, before it can be joined. */
    if (UNLIKELY(real_id_is_held(thread)))
        home_go_away();
    if (call_has_borrowed_stack(call))
        borrowed_stack_abandon(call->frame);
    g_exit();
}

void exit_without_home(Thread *thread)
{
    bool is_in_exit = PEEK(g_context(thread_g(thread))->last_call) == SYS_exit;
    int signal = thread_bound(thread) & BOUND_STRICT ? SIGKILL : SIGSYS;
    end_thread(thread, is_in_exit && leaves_exit_to_watcher(thread) ? 0 : signal);
    home_bury(thread_g(thread));
}

void exit_reap(G *g)
{
    Thread *thread = thread_of(g);
    futex_reap(thread);
    gate_stack_release(thread);
    children_reap(thread);
    usage_reap(thread);
    if (thread->id != process_id)
        id_release(thread->id);
}

long sys_exec(Call *call)
{
    timeline_flush();
    return exec_program(call);
}
