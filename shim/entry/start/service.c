#include "shim/entry/start/service.h"

#include "runtime/machine.h"
#include "shim/calls/futex/outsiders.h"
#include "shim/calls/memory/stacks.h"
#include "shim/calls/signals/timers.h"
#include "shim/core/call/wait.h"
#include "shim/core/hidden/hidden.h"
#include "shim/core/signal/news.h"
#include "shim/core/signal/process.h"
#include "shim/core/signal/queue.h"
#include "shim/core/signal/sealed.h"
#include "shim/core/thread/binding.h"

#define TRIM_PERIOD (250 * MILLISECOND)
#define CLOCK_JUMP MILLISECOND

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

static void serve(M *m)
{
    for (Nanos trim_at = FOREVER, watch_at = FOREVER; !m_has_pending_work(m) && !is_sealed();
         news_await(m, nanos_min(trim_at, watch_at))) {
        bell_set(FOREVER);
        watch_at = outsiders_watch(watch_at);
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

/* Only what a handler has caught is left to route. */
static void serve_sealed(M *m)
{
    while (!m_has_pending_work(m)) {
        uint32_t seen = news_count();
        timers_relay();
        process_route_arrivals();
        news_await_sealed(m, seen);
    }
}

/* The first Thread may have left the leader open to its signals. */
static void close_leader(void)
{
    siginfo_t info;
    if (!is_sealed() && sealed_take(&info))
        queue_post_by_id(process_id, &info);
}

void service_run(M *m)
{
    if (m == m_leader())
        close_leader();
    /* A filtered leader has been relieved. Its filter may forbid giving up its credentials, so it
     * ends with the first Thread. */
    if (m == m_leader() && thread_bound(thread_first) & BOUND_FILTER) {
        if (!thread_first->tid)
            SYS(exit, 0);
        while (!m_has_pending_work(m))
            m_sleep(m, FOREVER);
    } else if (news_enter()) {
        serve(m);
        news_leave();
    }
    serve_sealed(m);
    if (m == m_leader() && thread_bound(thread_first))
        *thread_attention(thread_first) |= ATTENTION_SIGNAL; /* It opens the leader again. */
}
