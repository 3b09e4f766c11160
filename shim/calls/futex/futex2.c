#include "shim/calls/futex/futex2.h"

#include <linux/futex.h>

#include "shim/base/user_memory.h"
#include "shim/calls/futex/futex.h"
#include "shim/core/call/real.h"
#include "shim/core/signal/state.h"

enum { FUTEX2_SIZE_32 = 2, FUTEX2_PRIVATE_FLAG = 128 };

static long as_futex(Call *call, long flags, int operation, const long args[6])
{
    if ((flags & ~FUTEX2_PRIVATE_FLAG) != FUTEX2_SIZE_32)
        return futex_serve_unknown(call, key_for(args[0], flags & FUTEX2_PRIVATE_FLAG), operation,
                                   (int)args[2], args[5]);
    Call old = *call;
    old.number = SYS_futex;
    for (int i = 0; i < 6; i++)
        old.arg[i] = args[i];
    old.arg[1] = operation | (flags & FUTEX2_PRIVATE_FLAG);
    return sys_futex(&old);
}

/* futex_wake(word, bitset, count, flags) */
long sys_futex_wake(Call *call)
{
    const long *arg = call->arg;
    if (!(int)arg[2] || arg[1] >> 32)
        return real_call(call);
    return as_futex(call, (int)arg[3], FUTEX_WAKE_BITSET,
                    (long[]){arg[0], 0, arg[2], 0, 0, arg[1]});
}

/* futex_wait(word, expected, bitset, flags, deadline, clock) */
long sys_futex_wait(Call *call)
{
    const long *arg = call->arg;
    clockid_t clock = arg[4] ? (clockid_t)arg[5] : CLOCK_MONOTONIC;
    if ((arg[1] | arg[2]) >> 32 || (clock != CLOCK_MONOTONIC && clock != CLOCK_REALTIME))
        return -EINVAL;
    long result = as_futex(call, (int)arg[3],
                           FUTEX_WAIT_BITSET | (clock == CLOCK_REALTIME ? FUTEX_CLOCK_REALTIME : 0),
                           (long[]){arg[0], 0, arg[1], arg[4], 0, arg[2]});
    return result == -EINTR ? RESTART_IF_ALLOWED : result;
}

/* futex_requeue(pair, flags, woken, moved) */
long sys_futex_requeue(Call *call)
{
    struct futex_waitv pair[2];
    if (call->arg[1] || !call->arg[0])
        return -EINVAL;
    if (COPY_IN(pair, call->arg[0]))
        return -EFAULT;
    if (pair[0].flags != pair[1].flags || pair[0].val >> 32)
        return -EINVAL;
    return as_futex(call, pair[0].flags, FUTEX_CMP_REQUEUE,
                    (long[]){(long)pair[0].uaddr, 0, call->arg[2], call->arg[3],
                             (long)pair[1].uaddr, (long)pair[0].val});
}
