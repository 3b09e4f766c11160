#include "shim/calls/futex/lifecycle.h"

#include "runtime/machine.h"
#include "shim/calls/futex/futex.h"
#include "shim/calls/futex/kept_home.h"
#include "shim/calls/futex/pi.h"
#include "shim/calls/futex/robust.h"
#include "shim/core/thread/ids.h"

bool futex_adopt_first(Thread *thread)
{
    size_t size;
    SYS(get_robust_list, 0, &robust_of(thread)->list, &size);
    return futex_table_init();
}

void futex_begin_exit(Thread *thread)
{
    robust_release_all(thread);
}

void futex_end_exit(Thread *thread)
{
    if (UNLIKELY(atomic_load(&futex_of(thread)->has_pi_waiters)))
        futex_pi_abandon_all(thread->id);
}

/* The stack is glibc's again once the word reads 0, so this is one write that follows all of the
 * G's. A copy may go by bytes, and orders nothing. Pairs with pthread_join and the stack cache. */
static bool clear_id(uint32_t *word, uint32_t likely_value)
{
    uint32_t value = likely_value, seen;
    do {
        seen = value;
        if (arch_cas32(word, &value, 0))
            return false;
    } while (value != seen);
    return true;
}

void futex_reap(Thread *thread)
{
    /* The kernel releases these locks when the home ends. Their list lies in memory that a
     * joiner may reuse as soon as it is woken. */
    if (UNLIKELY(robust_of(thread)->real_id_holds))
        home_retire(thread_g(thread));
    if (UNLIKELY(robust_of(thread)->real_id))
        id_drop_alias(robust_of(thread)->real_id, thread->id);
    kept_home_reap(thread);
    if (thread->clear_tid && clear_id((uint32_t *)thread->clear_tid, thread->id))
        futex_wake_one((uintptr_t)thread->clear_tid);
}
