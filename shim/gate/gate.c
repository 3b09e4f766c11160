#include "shim/gate/gate.h"

#include "runtime/chaos.h"
#include "runtime/home.h"
#include "runtime/sched.h"
#include "shim/gate/annex.h"
#include "shim/gate/interlude.h"
#include "shim/gate/table.h"
#include "shim/io/hidden.h"
#include "shim/signal/altstack.h"
#include "shim/signal/catch.h"
#include "shim/signal/deliver.h"
#include "shim/signal/set.h"

static Context outsider_context = {.attention = ATTENTION_OUTSIDER};
static Cpu outsider = {.context = &outsider_context};

static bool names_hidden_fd(const Rule *rule, const Call *call)
{
    for (unsigned fds = rule->fds; fds; fds &= fds - 1)
        if (hidden_is((int)call->arg[__builtin_ctz(fds)]))
            return true;
    return false;
}

static long dispatch(Frame *frame)
{
    Call call; /* Field by field: an initialiser would clear all of it first. */
    const Rule *rule = table_rule(call.number = frame_number(frame));
    frame_arguments(frame, call.arg);
    call.thread = thread_current();
    POKE(call.thread->g.context.last_call, (uint16_t)call.number);
    call.frame = frame;
    call.kind = rule->kind;
    call.unblocked = 0;
    if (UNLIKELY(rule->is_roomy) && !call_is_in_interlude(&call))
        return NEEDS_INTERLUDE;
    if (rule->fds && UNLIKELY(names_hidden_fd(rule, &call)))
        return -EBADF;
    if (chaos_chance(128))
        call.thread->g.context.attention |= ATTENTION_PREEMPT;
    return rule->handler(&call);
}

static bool is_restart(long result)
{
    return result == RESTART_IF_ALLOWED || result == RESTART_ALWAYS;
}

void gate_leave(Frame *frame, long restart)
{
    Thread *thread = thread_current();
    _Atomic uint32_t *attention = &thread->g.context.attention;
    for (;; restart = 0) {
        call_check_in();
        if (PEEK(*attention) & ATTENTION_PREEMPT) {
            *attention &= ~ATTENTION_PREEMPT;
            /* A G that gives way keeps its interlude, and the next must be able to get one. */
            if (interlude_stock())
                g_preempted();
            home_settle();
        }
        deliver_signals(thread, frame, restart);
        interlude_resume(frame);
    }
}

static void serve_whole(Frame *frame, long unused)
{
    long result = dispatch(frame);
    (void)unused;
    if (!is_restart(result) && result != FRAME_REPLACED)
        frame_set_result(frame, result);
    gate_leave(frame, is_restart(result) ? result : 0);
}

void gate_serve_trap(Frame *frame, long unused)
{
    Thread *thread = thread_current();
    call_check_in();
    COUNT(traps);
    altstack_note_position(thread, frame_sp(frame));
    if (signal_is_due(thread))
        gate_leave(frame, RESTART_ALWAYS);
    home_settle();
    serve_whole(frame, unused);
}

static void serve_light(Frame *frame)
{
    long result = dispatch(frame);
    if (UNLIKELY(result == NEEDS_INTERLUDE))
        interlude_from_gate(frame, serve_whole, 0);
    if (UNLIKELY(is_restart(result)))
        interlude_from_gate(frame, gate_leave, result);
    frame_set_result(frame, result);
}

static void attend(Frame *frame)
{
    interlude_from_gate(frame, gate_leave, 0);
}

static void serve_declined(Frame *frame)
{
    interlude_from_gate(frame, gate_serve_trap, 0);
}

long gate_prepare_thread(M *m)
{
    annex_of(m)->robust_list = NULL;
    annex_of(m)->foreign_depth = 0;
    annex_of(m)->is_kept_for_foreign = false;
    annex_of(m)->has_own_credentials = false;
    m->cpu.gate = serve_light;
    m->cpu.attend = attend;
    long error = arch_catch_calls(&m->cpu, serve_declined, ~RESERVED_SIGNALS);
    return error ? error : catch_prepare_thread(m);
}

void gate_become_outsider(void)
{
    arch_cpu_install(&outsider);
}

bool gate_is_outsider(void)
{
    return arch_cpu() == &outsider;
}
