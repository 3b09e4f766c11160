/* If the program was interrupted, the handler starts an interlude and never returns. If weft was,
 * it may hold any lock, so the handler only leaves a mark and returns. */
#include "shim/signal/catch.h"

#include "runtime/kick.h"
#include "shim/gate/annex.h"
#include "shim/gate/gate.h"
#include "shim/gate/interlude.h"
#include "shim/signal/action.h"
#include "shim/signal/deliver.h"
#include "shim/signal/process.h"
#include "shim/start/report.h"

enum { CODE_SECCOMP = 1 };

long catch_prepare_thread(M *m)
{
    stack_t stack = {.ss_sp = (void *)m->cpu.signal_stack, .ss_size = m->cpu.signal_stack_size};
    long error = SYS(sigaltstack, &stack, NULL);
    return error ? error : real_mask(SIG_SETMASK, ~RESERVED_SIGNALS);
}

static noreturn void enter(ucontext_t *context, const siginfo_t *info, InterludeBody *body)
{
    POKE(arch_cpu()->in_program, 0);
    real_mask(SIG_SETMASK, ~RESERVED_SIGNALS); /* There will be no rt_sigreturn. */
    interlude_from_handler(context, info, body);
}

static void after_fault(Frame *frame, long unused)
{
    call_check_in();
    deliver_force(thread_current(), interlude_cause(frame));
    gate_leave(frame, unused);
}

static void on_fault(const siginfo_t *info, ucontext_t *context)
{
    if (arch_fault_recover(context))
        return;
    if (arch_interrupted(context, true))
        enter(context, info, after_fault);
    /* weft's own fault. The instruction runs again, and the core shows it. */
    action_make_really_fatal(info->si_signo);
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
    annex_of(m)->interruptions++;
    if (info->si_signo == SIGNAL_KICK)
        kick_received();
    if (info->si_signo != SIGNAL_KICK || info->si_code != SI_TKILL || info->si_pid != sched.pid) {
        process_hold(info);
        /* The rest of its queue must stay in the kernel. */
        *(SignalSet *)&context->uc_sigmask |= SIGNAL_BIT(info->si_signo) & ~RESERVED_SIGNALS;
        /* So that a real call that is about to begin does not. */
        if (g && PEEK(m->in_call))
            g->context.attention |= ATTENTION_SIGNAL;
    }
    if (arch_interrupted(context, false) && PEEK(arch_context()->attention) & ATTENTION_URGENT)
        enter(context, info, after_interruption);
}

/* A child that shares the process's handlers, but is no thread of it. */
static void on_outsider(int signal, siginfo_t *info, void *context)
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
        annex_of(m_current())->refusal = *info;
    } else if (SIGNAL_BIT(signal) & FAULT_SIGNALS && info->si_code > 0) {
        on_fault(info, context);
    } else {
        on_interruption(info, context);
    }
}

void catch_signal(int signal, siginfo_t *info, void *context)
{
    uintptr_t entered = arch_handler_enter();
    bool is_outsider = gate_is_outsider();
    if (LIKELY(!is_outsider))
        on_m(signal, info, context);
    arch_handler_leave(entered);
    if (is_outsider)
        on_outsider(signal, info, context);
}
