/* The kernel is told of default and ignored signals as they are, so that it reaps children, stops
 * and kills as the program asked. It has weft's handler for the rest, and for the reserved ones. */
#include "shim/core/signal/action.h"

#include <linux/sched.h>

#include "arch/frame.h"
#include "shim/base/seqlock.h"

enum { HANDLER_DEFAULT = 0, HANDLER_IGNORE = 1 };

static const unsigned long CHILD_FLAGS = SA_NOCLDSTOP | SA_NOCLDWAIT;
static const unsigned long KNOWN_FLAGS = SA_NOCLDSTOP | SA_NOCLDWAIT | SA_SIGINFO | SA_ONSTACK |
                                         SA_RESTART | SA_NODEFER | SA_RESETHAND | FLAG_RESTORER |
                                         FLAG_EXPOSE_TAGBITS;
static const SignalSet IGNORED_BY_DEFAULT =
    SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH);

static PER_RUN struct {
    SeqLock lock;
    uintptr_t catcher;
    SignalSet caught; /* Those for which the kernel has weft's handler. */
    Action of[SIGNAL_MAX + 1];
    _Atomic uintptr_t handlers[SIGNAL_MAX + 1]; /* For readers without the lock. */
} actions;

static void tell_kernel(int signal, const Action *action)
{
    SYS(rt_sigaction, signal, action, NULL, sizeof(SignalSet));
}

static bool must_catch(int signal)
{
    return actions.of[signal].handler > HANDLER_IGNORE || SIGNAL_BIT(signal) & RESERVED_SIGNALS;
}

/* The handler blocks everything, so that a storm of signals cannot overflow its stack. */
static void install(int signal)
{
    Action own = {.handler = actions.catcher,
                  .flags = SA_SIGINFO | SA_ONSTACK | ARCH_HANDLER_FLAGS | FLAG_RESTORER |
                           (actions.of[signal].flags & CHILD_FLAGS),
                  .restorer = (uintptr_t)arch_signal_restorer,
                  .mask = ALL_SIGNALS};
    actions.caught &= ~SIGNAL_BIT(signal);
    if (must_catch(signal))
        actions.caught |= SIGNAL_BIT(signal);
    tell_kernel(signal, must_catch(signal) ? &own : &actions.of[signal]);
}

void action_take_over(void (*catcher)(int, siginfo_t *, void *))
{
    actions.catcher = (uintptr_t)catcher;
    for (int signal = 1; signal <= SIGNAL_MAX; signal++) {
        SYS(rt_sigaction, signal, NULL, &actions.of[signal], sizeof(SignalSet));
        actions.handlers[signal] = actions.of[signal].handler;
        if (must_catch(signal))
            install((int)signal);
    }
}

void action_restore_real(uint64_t clone_flags)
{
    FOR_EACH_SIGNAL (signal, actions.caught) {
        if (!(clone_flags & CLONE_CLEAR_SIGHAND))
            tell_kernel((int)signal, &actions.of[signal]);
        else if (actions.of[signal].handler == HANDLER_IGNORE)
            tell_kernel((int)signal, &(Action){.handler = HANDLER_IGNORE});
    }
}

void action_lock(void)
{
    seqlock_take(&actions.lock);
}

void action_unlock(void)
{
    seqlock_drop(&actions.lock);
}

bool action_ignores_reserved(void)
{
    FOR_EACH_SIGNAL (signal, RESERVED_SIGNALS)
        if (actions.of[signal].handler == HANDLER_IGNORE)
            return true;
    return false;
}

void action_expose_ignored(bool is_exposed)
{
    FOR_EACH_SIGNAL (signal, RESERVED_SIGNALS) {
        if (actions.of[signal].handler != HANDLER_IGNORE)
            continue;
        if (is_exposed)
            tell_kernel((int)signal, &actions.of[signal]);
        else
            install((int)signal);
    }
}

uintptr_t action_handler(int signal)
{
    return atomic_load(&actions.handlers[signal]);
}

Effect action_effect(int signal)
{
    uintptr_t handler = action_handler(signal);
    if (handler > HANDLER_IGNORE)
        return EFFECT_HANDLER;
    if (handler == HANDLER_IGNORE || SIGNAL_BIT(signal) & IGNORED_BY_DEFAULT)
        return EFFECT_NONE;
    return SIGNAL_BIT(signal) & STOP_SIGNALS ? EFFECT_STOP : EFFECT_DEATH;
}

void action_make_really_fatal(int signal)
{
    tell_kernel(signal, &(Action){.handler = HANDLER_DEFAULT});
}

static void set_handler(int signal, uintptr_t handler)
{
    actions.handlers[signal] = actions.of[signal].handler = handler;
    if (!(SIGNAL_BIT(signal) & RESERVED_SIGNALS))
        install(signal);
}

Effect action_use(int signal, Action *action)
{
    uint32_t version = seqlock_version(&actions.lock);
    Effect effect = action_effect(signal);
    *action = actions.of[signal];
    if (seqlock_is_unchanged(&actions.lock, version) && !(action->flags & SA_RESETHAND))
        return effect;
    action_lock();
    effect = action_effect(signal);
    *action = actions.of[signal];
    if (effect == EFFECT_HANDLER && action->flags & SA_RESETHAND)
        set_handler(signal, HANDLER_DEFAULT);
    action_unlock();
    return effect;
}

void action_reset(int signal)
{
    action_lock();
    set_handler(signal, HANDLER_DEFAULT);
    action_unlock();
}

Action action_swap(int signal, const Action *wanted)
{
    action_lock();
    Action old = actions.of[signal];
    if (wanted) {
        actions.of[signal] = *wanted;
        actions.of[signal].flags &= KNOWN_FLAGS;
        actions.of[signal].mask &= ~UNBLOCKABLE_SIGNALS;
        set_handler(signal, wanted->handler);
    }
    action_unlock();
    return old;
}
