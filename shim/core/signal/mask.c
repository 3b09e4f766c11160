#include "shim/core/signal/mask.h"

#include "shim/base/user_memory.h"
#include "shim/core/signal/process.h"
#include "shim/core/signal/sealed.h"
#include "shim/core/signal/state.h"

/* Stores the mask and then reads what is pending; senders do the reverse. */
void mask_set(Thread *thread, SignalSet mask)
{
    SignalSet old = signal_mask(thread);
    mask &= ~UNBLOCKABLE_SIGNALS;
    MONOPOLY_STORE(&signals_of(thread)->mask, old, mask);
    chaos_window();
    if (UNLIKELY(signals_of(thread)->offered & mask))
        process_decline(thread);
    if (UNLIKELY((signals_of(thread)->pending | signals_of(thread)->offered) & ~mask))
        *thread_attention(thread) |= ATTENTION_SIGNAL;
    process_offer_noticed(thread, ~mask);
    if (mask != old || is_sealed())
        sealed_open_home(thread);
}

/* A signal that the program unblocks is delivered before the call returns, though the service may
 * not have noticed it yet. */
void mask_change(Thread *thread, SignalSet mask)
{
    SignalSet old = signal_mask(thread);
    if (old & ~mask && !signal_is_in_libc_section(old))
        process_route_arrivals();
    mask_set(thread, mask);
}

long mask_read(long address, long size, SignalSet *set)
{
    return size == sizeof *set ? COPY_IN(*set, address) : -EINVAL;
}

long mask_begin_swap(Thread *thread, long address, long size)
{
    SignalSet mask;
    long error = address ? mask_read(address, size, &mask) : 0;
    if (address && !error) {
        signals_of(thread)->saved_mask = signal_mask(thread);
        signals_of(thread)->has_saved_mask = true;
        mask_change(thread, mask);
    }
    return error;
}

long mask_end_swap(Thread *thread, long result)
{
    if (UNLIKELY(signals_of(thread)->has_saved_mask)) {
        if (result == -EINTR || is_restart(result)) {
            /* Delivery restores it, and must be reached even if the signal has been withdrawn. */
            *thread_attention(thread) |= ATTENTION_SIGNAL;
        } else {
            signals_of(thread)->has_saved_mask = false;
            mask_set(thread, signals_of(thread)->saved_mask);
        }
    }
    return result;
}
