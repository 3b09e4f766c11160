#include "shim/calls/signals/handlers.h"

#include "arch/frame.h"
#include "shim/base/user_memory.h"
#include "shim/core/signal/action.h"
#include "shim/core/signal/altstack.h"
#include "shim/core/signal/deliver.h"
#include "shim/core/signal/expose.h"
#include "shim/core/signal/mask.h"
#include "shim/core/signal/process.h"
#include "shim/core/signal/queue.h"
#include "shim/core/signal/state.h"

static void discard_everywhere(int signal)
{
    process_discard_held(SIGNAL_BIT(signal));
    queue_discard_everywhere(SIGNAL_BIT(signal));
    expose_discard(signal);
}

long sys_rt_sigaction(Call *call)
{
    int signal = (int)call->arg[0];
    bool is_change = call->arg[1];
    Action wanted;
    if (call->arg[3] != sizeof(SignalSet))
        return -EINVAL;
    if (is_change && COPY_IN(wanted, call->arg[1]))
        return -EFAULT;
    if (signal < 1 || signal > SIGNAL_MAX ||
        (is_change && SIGNAL_BIT(signal) & UNBLOCKABLE_SIGNALS))
        return -EINVAL;
    /* One that came while it was ignored must not reach the new handler. */
    if (is_change && action_effect(signal) == EFFECT_NONE)
        process_route_arrivals();
    Action old = action_swap(signal, is_change ? &wanted : NULL);
    if (is_change && action_effect(signal) == EFFECT_NONE)
        discard_everywhere(signal);
    return call->arg[2] ? COPY_OUT(call->arg[2], old) : 0;
}

long sys_sigaltstack(Call *call)
{
    Thread *thread = call->thread;
    uintptr_t sp = frame_sp(call->frame);
    stack_t old = signals_of(thread)->altstack, wanted;
    old.ss_flags &= ALTSTACK_AUTODISARM;
    old.ss_flags |= !old.ss_size ? SS_DISABLE : altstack_holds(thread, sp) ? SS_ONSTACK : 0;
    if (call->arg[0]) {
        long error = COPY_IN(wanted, call->arg[0]) ? -EFAULT : altstack_set(thread, wanted, sp);
        if (error)
            return error;
    }
    return call->arg[1] ? COPY_OUT(call->arg[1], old) : 0;
}

long sys_rt_sigreturn(Call *call)
{
    Thread *thread = call->thread;
    uintptr_t sp = frame_sp(call->frame);
    SignalSet mask;
    stack_t altstack;
    if (arch_signal_pop(call->frame, &mask, &altstack)) {
        mask_set(thread, mask);
        altstack_set(thread, altstack, sp);
        altstack_note_position(thread, frame_sp(call->frame));
    } else {
        deliver_segv(thread);
    }
    return FRAME_REPLACED;
}
