#include "shim/core/signal/news.h"

#include <linux/futex.h>
#include <poll.h>

#include "shim/core/hidden/hidden.h"
#include "shim/core/thread/binding.h"

#define BLIND_PERIOD (10 * MILLISECOND)

static PER_RUN struct {
    _Atomic uint32_t entered, count;
} news;

/* Counts itself and then reads the seal; the sealer does the reverse. */
bool news_enter(void)
{
    news.entered++;
    if (!is_sealed())
        return true;
    news_leave();
    return false;
}

void news_leave(void)
{
    news.entered--;
}

void news_await(M *m, Nanos until)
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

uint32_t news_count(void)
{
    return news.count;
}

void news_await_sealed(M *m, uint32_t seen)
{
    m_wait_in_call(m, SYS_futex, (const long[6]){(long)&news.count, FUTEX_WAIT_PRIVATE, seen});
}

void news_announce(void)
{
    if (is_sealed()) {
        news.count++;
        word_wake(&news.count);
    } else {
        bell_ring();
    }
}

static void ring(void *unused)
{
    (void)unused;
    bell_ring();
}

void news_evict(void)
{
    for (; news.entered; thread_nap())
        run_unfiltered(ring, NULL);
}
