/* Real system calls on behalf of a G. */
#include "runtime/park.h"
#include "runtime/sysmon.h"
#include "shim/gate/annex.h"
#include "shim/gate/call.h"
#include "shim/signal/deliver.h"
#include "shim/signal/lend.h"

/* A write that fails, or stops short, can raise a signal on the M that made it. */
static bool may_have_raised(long number, const long args[6], long result, CallKind kind)
{
    return result == -EPIPE || result == -EFBIG ||
           (number == SYS_write && kind != CALL_BRIEF && result > 0 && result < args[2]);
}

/* This must come before call_leave, which may move the G to another M. */
static void gather_signals(Thread *thread, long number, const long args[6], long result,
                           CallKind kind)
{
    Annex *annex = annex_of(m_current());
    if (UNLIKELY(may_have_raised(number, args, result, kind)))
        lend_gather_raised(thread, number, args, result);
    if (UNLIKELY(annex->refusal.si_signo)) {
        deliver_force(thread, &annex->refusal);
        annex->refusal.si_signo = 0;
    }
}

long real_call_as(Call *call, CallKind kind)
{
    Thread *thread = call->thread;
    for (;;) {
        long result = RESTART_ALWAYS;
        if (LIKELY(call_enter(kind))) {
            Annex *annex = annex_of(m_current());
            uint32_t interruptions = PEEK(annex->interruptions);
            result = arch_syscall_unless(call->number, call->arg, &thread->g.context.attention,
                                         ATTENTION_SIGNAL);
            bool was_cut = result == RESTART_ALWAYS || result == RESTART_IF_ALLOWED ||
                           (result == -EINTR && PEEK(annex->interruptions) != interruptions);
            gather_signals(thread, call->number, call->arg, result, kind);
            call_leave();
            if (LIKELY(!was_cut))
                return result;
        } else {
            g_park(clock_now() + MILLISECOND); /* Until an M comes free. */
        }
        if (signal_is_due(thread))
            return result;
    }
}

long real_call(Call *call)
{
    return real_call_as(call, call->kind);
}

long real_try(Thread *thread, long number, const long args[6])
{
    long result;
    call_enter(CALL_BRIEF);
    do
        result = arch_syscall(number, args[0], args[1], args[2], args[3], args[4], args[5]);
    while (UNLIKELY(result == -EINTR));
    gather_signals(thread, number, args, result, CALL_BRIEF);
    call_leave();
    return result;
}

void run_unfiltered(void (*job)(void *), void *arg)
{
    Thread *thread = (Thread *)m_running(m_current());
    if (thread && PEEK(thread->bound) & BOUND_FILTER)
        sysmon_run(job, arg);
    else
        job(arg);
}
