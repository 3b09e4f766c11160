#include "shim/entry/start/service.h"

#include <poll.h>
#include <sys/timerfd.h>

#include "runtime/machine.h"
#include "shim/calls/memory/stacks.h"
#include "shim/calls/signals/timers.h"
#include "shim/core/call/wait.h"
#include "shim/core/hidden/hidden.h"
#include "shim/core/signal/process.h"

#define TRIM_PERIOD (250 * MILLISECOND)
#define CLOCK_JUMP MILLISECOND
#define BLIND_PERIOD (10 * MILLISECOND)

static Nanos clock_offset(void)
{
    Nanos now = clock_now(); /* First, so that a delay here errs towards a needless wake-up. */
    return clock_read(CLOCK_REALTIME) - now;
}

static void follow_clock(void)
{
    static PER_RUN _Atomic Nanos known;
    Nanos offset = clock_offset(), before = atomic_exchange(&known, offset);
    if (before && offset - before > CLOCK_JUMP)
        thread_wake_all();
}

static void await_news(M *m, Nanos until)
{
    OwnFd *signals = hidden_fd(HIDDEN_SIGNALS), *bell = hidden_fd(HIDDEN_BELL);
    struct pollfd fds[] = {{own_fd_take(signals), POLLIN, 0}, {own_fd_take(bell), POLLIN, 0}};
    struct timespec span = to_timespec(nanos_max(0, until - clock_now()));
    const long args[6] = {(long)fds, COUNT_OF(fds), until == FOREVER ? 0 : (long)&span};
    long result = m_wait_in_call(m, SYS_ppoll, args);
    own_fd_drop(signals, fds[0].fd);
    own_fd_drop(bell, fds[1].fd);
    /* ppoll refuses more descriptors than RLIMIT_NOFILE, which a sandbox may set to 0. */
    if (result == -EINVAL || result == -ENOMEM)
        m_sleep(m, clock_now() + BLIND_PERIOD);
}

void service_run(M *m)
{
    for (Nanos trim_at = FOREVER; !m_has_pending_work(m); await_news(m, trim_at)) {
        bell_set(FOREVER);
        follow_clock();
        timers_relay();
        if (m == m_leader())
            process_claim_leaders_own();
        process_route_arrivals();
        if (clock_now() >= trim_at) {
            stacks_trim(false);
            trim_at = FOREVER;
        }
        if (trim_at == FOREVER && stacks_need_trim())
            trim_at = clock_now() + TRIM_PERIOD;
    }
}
