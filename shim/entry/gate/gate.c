#include "shim/entry/gate/gate.h"

#include <string.h>

#include "arch/frame.h"
#include "runtime/view.h"
#include "shim/calls/futex/turnstile.h"
#include "shim/calls/io/files_waits.h"
#include "shim/calls/threads/rseq.h"
#include "shim/calls/threads/scheduling.h"
#include "shim/core/call/real.h"
#include "shim/core/hidden/hidden.h"
#include "shim/core/signal/altstack.h"
#include "shim/core/signal/deliver.h"
#include "shim/core/signal/state.h"
#include "shim/core/thread/gate_stack.h"
#include "shim/core/thread/leader.h"
#include "shim/core/thread/m_local.h"
#include "shim/entry/gate/borrowed_stack.h"
#include "shim/entry/gate/table.h"
#include "shim/entry/gate/verdict.h"
#include "shim/entry/port/port.h"

static bool names_hidden_fd(const Rule *rule, const Call *call)
{
    for (unsigned fds = rule->fds & ~NEW_FD; fds; fds &= fds - 1)
        if (hidden_is((int)call->arg[__builtin_ctz(fds)]))
            return true;
    return false;
}

static ON_CALL_PATH long dispatch(Frame *frame)
{
    Call call; /* Field by field: an initialiser would clear all of it first. */
    const Rule *rule = table_rule(call.number = frame_number(frame));
    frame_arguments(frame, call.arg);
    call.thread = thread_current();
    POKE(g_context(thread_g(call.thread))->last_call, (uint16_t)call.number);
    call.frame = frame;
    call.kind = rule->kind;
    call.unblocked = 0;
    if (UNLIKELY(rule->needs_borrowed_stack) && !call_has_borrowed_stack(&call))
        return NEEDS_BORROWED_STACK;
    if (verdict_refuses(&call))
        return real_call_as(&call, CALL_BRIEF);
    if (rule->fds && UNLIKELY(names_hidden_fd(rule, &call)))
        return -EBADF;
    if (chaos_chance(128))
        *thread_attention(call.thread) |= ATTENTION_PREEMPT;
    long result = rule->handler == real_call ? real_call_in_line(&call) : rule->handler(&call);
    if (rule->fds & NEW_FD)
        files_make_way(result);
    return UNLIKELY(result == -EMFILE) && files_make_room(call.thread) ? RESTART_ALWAYS : result;
}

void gate_leave(Frame *frame, long restart)
{
    Thread *thread = thread_current();
    _Atomic uint32_t *attention = thread_attention(thread);
    for (;; restart = 0) {
        if (PEEK(*attention) & ATTENTION_PREEMPT) {
            *attention &= ~ATTENTION_PREEMPT;
            /* A G that gives way keeps its borrowed stack, and the next must be able to get one. */
            if (borrowed_stacks_stock())
                g_preempted();
            scheduling_settle(thread);
            home_settle();
            if (verdict_allows(thread, SYS_rseq))
                rseq_settle(thread);
        }
        if (leader_needs_check(thread, LEADER_CHECK_RECENT))
            scheduling_check_leader();
        if (deliver_signals(thread, frame, restart))
            turnstile_leave(thread);
        borrowed_stack_resume(frame);
    }
}

static void serve_whole(Frame *frame, long unused)
{
    long result;
    (void)unused;
    /* A handler often returns to a call that it interrupted, which need not trap to begin again. */
    do
        result = dispatch(frame);
    while (result == FRAME_REPLACED && !(PEEK(arch_context()->attention) & ATTENTION_URGENT) &&
           arch_frame_begin_call(frame));
    if (!is_restart(result) && result != FRAME_REPLACED)
        frame_set_result(frame, result);
    gate_leave(frame, is_restart(result) ? result : 0);
}

void gate_serve_trap(Frame *frame, long unused)
{
    Thread *thread = thread_current();
    sched_count_trap();
    gate_stack_note_trap(thread, frame_sp(frame));
    port_note_trap(thread, frame_pc(frame));
    if (altstack_holds(thread, frame_sp(frame)))
        gate_stack_provide(thread);
    altstack_note_position(thread, frame_sp(frame));
    if (signal_is_due(thread))
        gate_leave(frame, RESTART_ALWAYS);
    home_settle();
    serve_whole(frame, unused);
}

static void serve_light(Frame *frame)
{
    long result = dispatch(frame);
    if (UNLIKELY(result == NEEDS_BORROWED_STACK))
        borrow_stack_from_gate(frame, serve_whole, 0);
    if (UNLIKELY(is_restart(result)))
        borrow_stack_from_gate(frame, gate_leave, result);
    frame_set_result(frame, result);
    arch_gate_return(frame);
}

static void attend(Frame *frame)
{
    borrow_stack_from_gate(frame, gate_leave, 0);
}

static void serve_declined(Frame *frame)
{
    borrow_stack_from_gate(frame, gate_serve_trap, 0);
}

long gate_prepare_thread(M *m)
{
    MLocal *local = m_local(m);
    Cpu *cpu = arch_cpu();
    stack_t stack = {.ss_sp = (void *)cpu->signal_stack, .ss_size = cpu->signal_stack_size};
    memset(&local->parts, 0, sizeof local->parts);
    cpu->gate = serve_light;
    cpu->attend = attend;
    long error = arch_catch_calls(cpu, serve_declined, ~RESERVED_SIGNALS);
    if (!error)
        error = SYS(sigaltstack, &stack, NULL);
    return error ? error : real_mask(SIG_SETMASK, ~RESERVED_SIGNALS);
}
