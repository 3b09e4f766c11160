/* If the program was interrupted, the handler moves to a borrowed stack and never returns. If weft
 * was, it may hold any lock, so the handler only leaves a mark and returns. */
#include "shim/entry/gate/catch.h"

#include "arch/frame.h"
#include "runtime/machine.h"
#include "shim/base/report.h"
#include "shim/core/call/real.h"
#include "shim/core/signal/action.h"
#include "shim/core/signal/deliver.h"
#include "shim/core/signal/news.h"
#include "shim/core/signal/process.h"
#include "shim/core/signal/sealed.h"
#include "shim/entry/gate/borrowed_stack.h"
#include "shim/entry/gate/gate.h"
#include "shim/entry/gate/unmanaged.h"

enum { CODE_SECCOMP = 1 };

static bool is_filtered(void)
{
    Thread *thread = thread_of(m_running(m_current()));
    return thread && thread_bound(thread) & BOUND_FILTER;
}

static noreturn void enter(ucontext_t *context, const siginfo_t *info, BorrowedBody *body)
{
    POKE(arch_cpu()->in_program, 0);
    real_mask(SIG_SETMASK, ~RESERVED_SIGNALS); /* There will be no rt_sigreturn. */
    if (!is_filtered())
        news_note_signal();
    borrow_stack_from_handler(context, info, body);
}

static void after_fault(Frame *frame, long unused)
{
    deliver_force(thread_current(), borrowed_stack_cause(frame));
    gate_leave(frame, unused);
}

static void on_fault(const siginfo_t *info, ucontext_t *context)
{
    if (arch_end_foreign_call(context, info)) {
        if (PEEK(arch_context()->attention) & ATTENTION_URGENT)
            enter(context, info, gate_leave);
        return;
    }
    if (arch_fault_recover(context))
        return;
    if (arch_interrupted(context, true, is_filtered()) &&
        !deliver_needs_real_fault(thread_current(), info))
        enter(context, info, after_fault);
    /* That, or weft's own fault. The instruction runs again, and a blocked fault is fatal. */
    *(SignalSet *)&context->uc_sigmask |= SIGNAL_BIT(info->si_signo);
}

static void after_interruption(Frame *frame, long unused)
{
    static PER_RUN atomic_flag has_warned;
    if (arch_frame_missed_gate(frame) && !atomic_flag_test_and_set(&has_warned))
        report_text("weft: a system call in writable or shared code went straight to the kernel; "
                    "run this program without weft\n");
    gate_leave(frame, unused);
}

static void on_interruption(const siginfo_t *info, ucontext_t *context)
{
    M *m = m_current();
    G *g = m_running(m);
    real_note_interruption();
    if (!kick_received(info) && !sealed_catch(info, context)) {
        process_hold(info);
        /* The rest of its queue must stay in the kernel. */
        *(SignalSet *)&context->uc_sigmask |= SIGNAL_BIT(info->si_signo) & ~RESERVED_SIGNALS;
        /* So that a real call that is about to begin does not. */
        if (g && m_is_in_call(m))
            g_context(g)->attention |= ATTENTION_SIGNAL;
    }
    if (arch_interrupted(context, false, is_filtered()) &&
        PEEK(arch_context()->attention) & ATTENTION_URGENT)
        enter(context, info, after_interruption);
}

/* A child that shares the process's handlers, but is no thread of it. */
static void on_unmanaged(int signal, siginfo_t *info, void *context)
{
    Effect effect = action_effect(signal);
    if (effect == EFFECT_HANDLER)
        ((void (*)(int, siginfo_t *, void *))action_handler(signal))(signal, info, context);
    else if (effect == EFFECT_DEATH)
        SYS(kill, SYS(getpid, 0), SIGKILL);
}

static void on_m(int signal, siginfo_t *info, void *context)
{
    if (arch_take_trap(context, info)) {
        if (!arch_serve_foreign_call(context, info))
            enter(context, info, gate_serve_trap);
    } else if (signal == SIGSYS && info->si_code == CODE_SECCOMP) {
        real_note_refusal(info);
    } else if (SIGNAL_BIT(signal) & FAULT_SIGNALS && info->si_code > 0) {
        on_fault(info, context);
    } else {
        on_interruption(info, context);
    }
}

void catch_signal(int signal, siginfo_t *info, void *context)
{
    uintptr_t entered = arch_handler_enter();
    bool is_unmanaged = gate_is_unmanaged();
    if (LIKELY(!is_unmanaged))
        on_m(signal, info, context);
    arch_handler_leave(entered);
    if (is_unmanaged)
        on_unmanaged(signal, info, context);
}
