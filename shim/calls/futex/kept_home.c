#include "shim/calls/futex/kept_home.h"

#include "runtime/machine.h"
#include "shim/calls/futex/table.h"

/* A tenth of the Ms that there may be. The rest are for calls that block. */
enum { KEPT_MAX = 1000 };

static PER_RUN _Atomic unsigned kept_count;

bool kept_home_take(Thread *thread)
{
    if (!futex_of(thread)->keeps_home && kept_count < KEPT_MAX &&
        home_hold(thread_g(thread), HOME_CLEAN)) {
        futex_of(thread)->keeps_home = true;
        kept_count++;
    }
    return futex_of(thread)->keeps_home;
}

void kept_home_reap(Thread *thread)
{
    if (UNLIKELY(futex_of(thread)->keeps_home))
        kept_count--;
}
