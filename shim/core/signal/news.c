#include "shim/core/signal/news.h"

#include <linux/futex.h>
#include <poll.h>

#include "shim/core/hidden/hidden.h"
#include "shim/core/thread/binding.h"
#include "shim/core/thread/m_local.h"

#define BLIND_PERIOD (10 * MILLISECOND)

/* The kernel wakes whoever polls a signalfd for every signal to any thread, a fault too, and that
 * costs the thread as much again. So while some M takes them this often, the service polls by the
 * clock instead. */
enum { STORM_SIGNALS = 32 };
#define STORM_SPAN MILLISECOND
#define STORM_PERIOD (250 * MICROSECOND)

typedef struct Tally {
    Nanos since;
    unsigned count;
} Tally;

DEFINE_PART(Tally, tally_in, MLocal, parts.signal_tally)

static PER_RUN struct {
    _Atomic uint32_t entered, count;
    _Atomic Nanos stormy_until;
} news;

void news_note_signal(void)
{
    Tally *tally = tally_in(m_local(m_current()));
    if (++tally->count % STORM_SIGNALS)
        return;
    Nanos now = clock_now(), until = PEEK(news.stormy_until);
    if (now - tally->since < STORM_SPAN && until < now + STORM_SPAN) {
        POKE(news.stormy_until, now + 2 * STORM_SPAN);
        if (until < now)
            bell_ring();
    }
    tally->since = now;
}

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
    struct pollfd fds[] = {{own_fd_take(bell), POLLIN, 0}, {own_fd_take(signals), POLLIN, 0}};
    Nanos now = clock_now();
    bool is_stormy = now < PEEK(news.stormy_until);
    if (is_stormy)
        until = nanos_min(until, now + STORM_PERIOD);
    struct timespec span = to_timespec(nanos_max(0, until - now));
    const long args[6] = {(long)fds, is_stormy ? 1 : COUNT_OF(fds),
                          until == FOREVER ? 0 : (long)&span};
    long result = m_wait_in_call(m, SYS_ppoll, args);
    own_fd_drop(bell, fds[0].fd);
    own_fd_drop(signals, fds[1].fd);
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
