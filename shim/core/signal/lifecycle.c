#include "shim/core/signal/lifecycle.h"

#include "shim/core/signal/expose.h"
#include "shim/core/signal/process.h"
#include "shim/core/signal/proxy.h"
#include "shim/core/signal/queue.h"
#include "shim/core/signal/sealed.h"
#include "shim/core/signal/timer_records.h"

void signals_adopt_first(Thread *thread, SignalSet mask, SignalSet pending)
{
    ThreadSignals *signals = signals_of(thread);
    signals->mask = mask;
    SYS(sigaltstack, NULL, &signals->altstack);
    signals->altstack.ss_flags &= ~SS_ONSTACK;
    expose_reclaim(thread, pending);
}

bool signals_need_relay(Thread *thread)
{
    return PEEK(signals_of(thread)->has_proxy) || timer_records_have_target(thread->id);
}

void signals_hand_back(Thread *thread)
{
    siginfo_t info;
    while (queue_lock_and_take(thread, ALL_SIGNALS, &info))
        real_raise(process_id, &info);
    if (sealed_take(&info))
        real_raise(process_id, &info);
    FOR_EACH_SIGNAL (signal, process_held()) {
        info = process_peek_held((int)signal);
        SYS(rt_sigqueueinfo, process_id, signal, &info);
    }
}

void signals_inherit(Thread *child, Thread *parent)
{
    POKE(signals_of(child)->mask, signal_mask(parent));
    signals_of(child)->altstack.ss_flags = SS_DISABLE;
}

/* One that was aimed at the thread ends with it. */
static COLD void pass_on_caught(void)
{
    siginfo_t info;
    if (sealed_take(&info) && !sealed_was_aimed(&info))
        process_hold(&info);
}

void signals_begin_exit(Thread *thread)
{
    POKE(signals_of(thread)->mask, ALL_SIGNALS);
    if (is_sealed() || UNLIKELY(thread == thread_first))
        pass_on_caught();
}

void signals_end_exit(Thread *thread)
{
    if (UNLIKELY(signals_pending(thread))) {
        lock_take(&thread->lock);
        queue_discard(thread, ALL_SIGNALS);
        lock_drop(&thread->lock);
    }
    /* After the store to `tid`; a router sets `offered` and then reads that. */
    if (UNLIKELY(atomic_load(&signals_of(thread)->offered)))
        process_decline(thread);
    if (UNLIKELY(PEEK(signals_of(thread)->has_proxy)))
        proxy_dismiss(thread->id);
}
