#include "shim/core/signal/proxy.h"

#include "shim/base/pool.h"
#include "shim/core/hidden/hidden.h"
#include "shim/core/signal/expose.h"
#include "shim/core/signal/news.h"
#include "shim/core/thread/binding.h"

#define POLL_PERIOD (10 * MILLISECOND)

typedef struct Proxy {
    struct Proxy *_Atomic next;
    int principal, id;
    M *m;
} Proxy;

static PER_RUN struct {
    Lock lock;
    Pool pool;
    Proxy *_Atomic all;
    _Atomic uint32_t untimed; /* How many wait with no time limit. */
} proxies;

static int find_principal(int id)
{
    lock_take(&proxies.lock);
    const Proxy *proxy = proxies.all;
    while (proxy && proxy->id != id)
        proxy = proxy->next;
    id = proxy ? proxy->principal : id;
    lock_drop(&proxies.lock);
    return id;
}

static void route_arrivals(void *unused)
{
    (void)unused;
    process_route_arrivals();
}

/* The signalfd is deaf to whatever has been noticed for the process, so meanwhile a proxy polls. It
 * counts itself and then reads what is noticed; a router does the reverse. It first waits out one
 * quiet period, so that a stream of signals does not keep routers waiting. */
static void await_signal(M *m)
{
    Nanos until = clock_now() + POLL_PERIOD;
    news_await(m, until);
    proxies.untimed++;
    if (clock_now() >= until && !process_has_noticed() && !is_sealed())
        news_await(m, FOREVER);
    proxies.untimed--;
}

void proxy_rouse_all(void)
{
    for (; UNLIKELY(proxies.untimed); thread_nap())
        bell_ring();
}

/* A signal of the process's wakes it too, until that has been noticed. A router takes whatever is
 * pending on its M for the process's, so the proxy does not route by itself. */
static void stand_in(M *m)
{
    int principal = find_principal(m_tid(m));
    if (news_enter()) {
        for (; !m_has_pending_work(m) && !is_sealed(); await_signal(m)) {
            expose_forward(principal, process_pending() & ~RESERVED_SIGNALS);
            sysmon_run(route_arrivals, NULL);
        }
        news_leave();
    }
    while (!m_has_pending_work(m)) {
        SignalSet pending = 0;
        SYS(rt_sigpending, &pending, sizeof pending);
        expose_forward(principal, pending);
        m_sleep(m, clock_now() + POLL_PERIOD);
    }
}

static int find_id(int principal)
{
    lock_take(&proxies.lock);
    const Proxy *proxy = proxies.all;
    while (proxy && proxy->principal != principal)
        proxy = proxy->next;
    int id = proxy ? proxy->id : 0;
    lock_drop(&proxies.lock);
    return id;
}

/* On sysmon, so that the proxy inherits nothing that a Thread has changed. The lock keeps it from
 * looking for its entry too soon. */
static void start(void *principal)
{
    Proxy *proxy = find_id(*(int *)principal) ? NULL : pool_take(&proxies.pool, sizeof *proxy);
    if (!proxy)
        return;
    lock_take(&proxies.lock);
    M *m = m_start_service(stand_in);
    if (m) {
        *proxy = (Proxy){proxies.all, *(int *)principal, m_tid(m), m};
        proxies.all = proxy;
    }
    lock_drop(&proxies.lock);
    if (!m)
        pool_give(&proxies.pool, proxy);
}

static void stop(void *m)
{
    m_stop_service(m);
}

void proxy_dismiss(int tid)
{
    lock_take(&proxies.lock);
    Proxy *_Atomic *link = &proxies.all, *proxy;
    while ((proxy = *link) && proxy->principal != tid)
        link = &proxy->next;
    if (proxy)
        *link = proxy->next;
    lock_drop(&proxies.lock);
    if (!proxy)
        return;
    run_unfiltered(stop, proxy->m);
    pool_give(&proxies.pool, proxy);
}

long proxy_of(int tid)
{
    if (!is_sealed() && !find_id(tid))
        sysmon_run(start, &tid);
    Thread *thread = thread_lock_by_id(tid);
    if (!thread) {
        proxy_dismiss(tid);
        return -ESRCH;
    }
    int id = find_id(tid);
    signals_of(thread)->has_proxy = id;
    if (is_sealed())
        id = m_tid(home_of(thread_g(thread)));
    lock_drop(&thread->lock);
    return id ? id : -EAGAIN;
}

int proxy_principal(int id)
{
    /* In a sealed process a home takes its own signals, and so serves as the proxy. */
    if (is_sealed()) {
        FOR_EACH_THREAD (thread)
            if (thread_stand_in(thread->id) == id)
                return thread->id;
    }
    return proxies.all ? find_principal(id) : id;
}
