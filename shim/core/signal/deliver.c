#include "shim/core/signal/deliver.h"
#include "shim/base/libc.h"

#include "arch/frame.h"
#include "runtime/machine.h"
#include "shim/core/signal/action.h"
#include "shim/core/signal/altstack.h"
#include "shim/core/signal/mask.h"
#include "shim/core/signal/process.h"
#include "shim/core/signal/queue.h"
#include "shim/core/signal/sealed.h"
#include "shim/core/signal/state.h"
#include "shim/core/signal/timer_records.h"

enum { INIT_PID = 1 };

/* The first process of a namespace is immune to all but its own faults. */
static bool is_immune(const siginfo_t *info)
{
    return process_id == INIT_PID &&
           !(SIGNAL_BIT(info->si_signo) & FAULT_SIGNALS && info->si_code > 0);
}

static void keep(Thread *thread, const siginfo_t *info)
{
    lock_take(&thread->lock);
    /* It was counted against the limit once already, so it must not be lost to it. */
    if (queue_add(thread, info))
        signals_of(thread)->pending |= SIGNAL_BIT(info->si_signo);
    lock_drop(&thread->lock);
}

static void stop_process(int signal)
{
    SYS(tgkill, process_id, m_tid(m_current()), signal);
    real_let_through(SIGNAL_BIT(signal));
}

static SignalSet open_signals(Thread *thread)
{
    return ~signal_mask(thread) & ~PEEK(signals_of(thread)->awaited);
}

/* The leader lets in the process's signals too. One of those must not merge with the Thread's own,
 * nor stay with a Thread that has since blocked it. */
static void keep_caught(Thread *thread, const siginfo_t *info)
{
    SignalSet unfit = signals_blocked(thread) |
                      (info->si_signo < SIGNAL_FIRST_QUEUED ? signals_of(thread)->pending : 0);
    if (is_sealed() || sealed_was_aimed(info) || !(SIGNAL_BIT(info->si_signo) & unfit)) {
        keep(thread, info);
        return;
    }
    process_hold(info);
    process_route_arrivals();
}

/* A signal of the process's becomes the Thread's own only here, when it is sure to be delivered. */
COLD bool signal_settle(Thread *thread, bool heeds_ignored)
{
    _Atomic uint32_t *attention = thread_attention(thread);
    siginfo_t info;
    if (is_sealed())
        home_settle();
    for (;;) {
        *attention &= ~ATTENTION_SIGNAL;
        if (sealed_take(&info))
            keep_caught(thread, &info);
        if (PEEK(signals_of(thread)->offered) & signals_blocked(thread))
            process_decline(thread);
        SignalSet own = signals_of(thread)->pending & open_signals(thread);
        SignalSet offered = signals_of(thread)->offered & open_signals(thread);
        if (!own && !offered) {
            sealed_open_home(thread);
            return false;
        }
        if (!own) {
            if (process_take(thread, offered, &info))
                keep(thread, &info);
            continue;
        }
        int signal = signal_next(own);
        Effect effect = action_effect(signal);
        if (effect == EFFECT_HANDLER || heeds_ignored ||
            (effect == EFFECT_DEATH &&
             (process_id != INIT_PID || SIGNAL_BIT(signal) & FAULT_SIGNALS))) {
            *attention |= ATTENTION_SIGNAL;
            return true;
        }
        if (queue_lock_and_take(thread, SIGNAL_BIT(signal), &info) && effect == EFFECT_STOP)
            stop_process(signal);
    }
}

/* The signal strikes once the program's registers are back, so a core shows them and not weft's. */
static noreturn void die_of(const Frame *frame, const siginfo_t *info)
{
    real_mask(SIG_SETMASK, ALL_SIGNALS);
    if (SIGNAL_BIT(info->si_signo) & RESERVED_SIGNALS)
        action_make_really_fatal(info->si_signo);
    if (process_id == INIT_PID)
        SYS(exit_group, KILLED_STATUS + info->si_signo);
    if (thread_bound(thread_current()) & BOUND_FILTER)
        SYS(tgkill, process_id, m_tid(m_current()), info->si_signo);
    else
        real_raise(m_tid(m_current()), info);
    if (info->si_signo >= SIGNAL_FIRST_QUEUED) /* A full queue refuses all but kill. */
        SYS(kill, process_id, info->si_signo);
    arch_signal_return(frame, ~SIGNAL_BIT(info->si_signo), (stack_t){.ss_flags = SS_DISABLE});
}

void deliver_force(Thread *thread, const siginfo_t *info)
{
    SignalSet bit = SIGNAL_BIT(info->si_signo);
    if (signals_of(thread)->mask & bit || action_effect(info->si_signo) == EFFECT_NONE) {
        action_reset(info->si_signo);
        signals_of(thread)->mask &= ~bit;
    }
    keep(thread, info);
    *thread_attention(thread) |= ATTENTION_SIGNAL;
}

bool deliver_needs_real_fault(Thread *thread, const siginfo_t *info)
{
    return (process_id == INIT_PID || thread_bound(thread) & BOUND_FILTER) &&
           info->si_signo != SIGTRAP &&
           (signal_mask(thread) & SIGNAL_BIT(info->si_signo) ||
            action_effect(info->si_signo) != EFFECT_HANDLER);
}

bool deliver_kills_at_once(Thread *thread, SignalSet bit)
{
    return bit & open_signals(thread) & ~CORE_SIGNALS && process_id != INIT_PID &&
           action_effect(signal_first(bit)) == EFFECT_DEATH;
}

void deliver_segv(Thread *thread)
{
    deliver_force(thread, &(siginfo_t){.si_signo = SIGSEGV, .si_code = SI_KERNEL});
}

static bool enter_handler(Thread *thread, Frame *frame, const siginfo_t *info, const Action *action)
{
    stack_t *altstack = &signals_of(thread)->altstack;
    SignalFrame signal = {.info = info,
                          .mask = signals_of(thread)->has_saved_mask
                                      ? signals_of(thread)->saved_mask
                                      : signal_mask(thread),
                          .altstack = *altstack,
                          .handler = action->handler,
                          .restorer = action->flags & FLAG_RESTORER ? action->restorer : 0,
                          .top = frame_sp(frame) - ARCH_RED_ZONE};
    signal.is_libcs_restorer = libc_holds(signal.restorer);
    bool is_on_altstack = altstack_holds(thread, frame_sp(frame));
    if (action->flags & SA_ONSTACK && altstack->ss_size && !is_on_altstack) {
        signal.top = (uintptr_t)altstack->ss_sp + altstack->ss_size;
        is_on_altstack = true;
    }
    signal.floor = is_on_altstack ? (uintptr_t)altstack->ss_sp : 0;
    if (!arch_signal_push(frame, &signal))
        return false;
    altstack_note_position(thread, frame_sp(frame));
    if (altstack->ss_flags & ALTSTACK_AUTODISARM)
        *altstack = (stack_t){.ss_flags = SS_DISABLE};
    signals_of(thread)->has_saved_mask = false;
    mask_set(thread, signal_mask(thread) | action->mask |
                         (action->flags & SA_NODEFER ? 0 : SIGNAL_BIT(info->si_signo)));
    return true;
}

bool deliver_signals(Thread *thread, Frame *frame, long restart)
{
    bool has_handler = false;
    siginfo_t info;
    Action action;
    while (signal_is_due(thread)) {
        if (!queue_lock_and_take(thread, open_signals(thread), &info))
            continue;
        Effect effect = action_use(info.si_signo, &action);
        if (effect == EFFECT_DEATH && !is_immune(&info))
            die_of(frame, &info);
        if (effect == EFFECT_STOP)
            stop_process(info.si_signo);
        if (effect != EFFECT_HANDLER)
            continue;
        if (restart == RESTART_IF_ALLOWED && !(action.flags & SA_RESTART))
            frame_set_result(frame, -EINTR);
        else if (restart)
            frame_rewind(frame);
        restart = 0;
        has_handler = true;
        timers_note_taken(&info);
        if (!enter_handler(thread, frame, &info, &action)) {
            if (info.si_signo == SIGSEGV)
                action_reset(SIGSEGV);
            deliver_segv(thread);
        }
    }
    if (restart)
        frame_rewind(frame);
    mask_end_swap(thread, 0);
    sealed_open_home(thread);
    return has_handler;
}
