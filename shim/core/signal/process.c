/* Every M blocks the program's signals, so they wait in the kernel's queue, where signalfd finds
 * them and their order is kept. The service notices one, and offers it to a Thread that accepts it.
 * That Thread takes it from the kernel itself, or declines if it has blocked the signal meanwhile.
 *
 * A router sets `noticed` or `offered` and then reads masks; a Thread does the reverse. `noticed`
 * may be stale, as after a read of a signalfd. The next Thread to try for that signal mends it. */
#include "shim/core/signal/process.h"

#include "runtime/view.h"
#include "shim/core/hidden/hidden.h"
#include "shim/core/signal/action.h"
#include "shim/core/signal/queue.h"
#include "shim/core/signal/state.h"
#include "shim/core/thread/binding.h"

#define KERNEL_QUEUED (~RESERVED_SIGNALS & ~SIGNAL_BIT(SIGNAL_RELAY))
#define PROFILING_SIGNALS (SIGNAL_BIT(SIGPROF) | SIGNAL_BIT(SIGVTALRM))

static PER_RUN struct {
    OWN_LINE _Atomic SignalSet noticed;
    OWN_LINE Lock lock;
    _Atomic SignalSet suspects; /* Noticed, yet not found: they may be the leader's own. */
    _Atomic SignalSet claimed, held;
    siginfo_t slots[SIGNAL_MAX + 1];
} routing;

static bool accepts(Thread *thread, SignalSet bit)
{
    return thread && thread->tid && (~signals_of(thread)->mask | signals_of(thread)->awaited) & bit;
}

static bool is_taker(G *g, void *bit)
{
    return accepts(thread_of(g), *(SignalSet *)bit);
}

static Thread *choose_taker(SignalSet bit)
{
    /* A profiler's signal belongs to a thread that is using the processor. */
    Thread *running =
        bit & PROFILING_SIGNALS ? thread_of(sched_find_running(is_taker, &bit)) : NULL;
    Thread *const preferred[] = {running, thread_first, thread_of(m_running(m_current()))};
    for (size_t i = 0; i < COUNT_OF(preferred); i++)
        if (accepts(preferred[i], bit))
            return preferred[i];
    FOR_EACH_THREAD (thread)
        if (accepts(thread, bit))
            return thread;
    return NULL;
}

static bool offer(Thread *thread, SignalSet bit)
{
    chaos_window();
    signals_of(thread)->offered |= bit;
    if (!accepts(thread, bit)) {
        signals_of(thread)->offered &= ~bit;
        return false;
    }
    if (!(signals_of(thread)->awaited & bit))
        kick_g(thread_g(thread), ATTENTION_SIGNAL);
    if (thread != thread_current())
        g_wake(thread_g(thread));
    return true;
}

/* Returns those that need no Thread, since the kernel's default action is the right one. */
static SignalSet route(SignalSet set)
{
    SignalSet for_kernel = 0;
    FOR_EACH_SIGNAL (signal, set) {
        SignalSet bit = SIGNAL_BIT(signal);
        for (Thread *thread; (thread = choose_taker(bit));) {
            if (action_effect((int)signal) != EFFECT_HANDLER &&
                !((routing.held | signals_of(thread)->awaited) & bit))
                for_kernel |= bit;
            if (for_kernel & bit || offer(thread, bit))
                break;
        }
    }
    return for_kernel;
}

SignalSet process_pending(void)
{
    SignalSet pending = 0;
    SYS(rt_sigpending, &pending, sizeof pending);
    return (pending & KERNEL_QUEUED) | routing.held;
}

/* The service's signalfd is readable only for signals that nobody has noticed. */
static void set_noticed(SignalSet noticed)
{
    SignalSet watched = ~noticed & ~RESERVED_SIGNALS;
    routing.noticed = noticed;
    OwnFd *own = hidden_fd(HIDDEN_SIGNALS);
    int fd = own_fd_take(own);
    SYS(signalfd4, fd, &watched, sizeof watched, 0);
    own_fd_drop(own, fd);
}

/* With the lock held. Routes what is new, and what is pending of `again`. */
static void review(SignalSet again)
{
    for (;;) {
        SignalSet pending = process_pending(), known = PEEK(routing.noticed);
        if (pending != known)
            set_noticed(pending);
        if (!(again = route(pending & (again | ~known))))
            return;
        real_let_through(again);
    }
}

static void review_job(void *again)
{
    lock_take(&routing.lock);
    review(*(SignalSet *)again);
    lock_drop(&routing.lock);
}

static void arrivals_job(void *unused)
{
    (void)unused;
    if (process_pending())
        review_job(&(SignalSet){0});
}

void process_route_arrivals(void)
{
    run_unfiltered(arrivals_job, NULL);
}

void process_offer_noticed(Thread *thread, SignalSet set)
{
    if (UNLIKELY(set &= routing.noticed)) {
        signals_of(thread)->offered |= set;
        *thread_attention(thread) |= ATTENTION_SIGNAL;
    }
}

void process_decline(Thread *thread)
{
    SignalSet refused = signals_of(thread)->mask & ~signals_of(thread)->awaited;
    if ((refused &= atomic_fetch_and(&signals_of(thread)->offered, ~refused)))
        run_unfiltered(review_job, &refused);
}

static void take_held(int signal, siginfo_t *info)
{
    *info = routing.slots[signal];
    routing.held &= ~SIGNAL_BIT(signal);
    routing.claimed &= ~SIGNAL_BIT(signal);
}

typedef struct Taking {
    SignalSet set;
    siginfo_t *info;
    bool is_found;
} Taking;

static void take_job(void *arg)
{
    Taking *taking = arg;
    lock_take(&routing.lock);
    SignalSet held = routing.held & taking->set, expected = routing.noticed & taking->set;
    if (held)
        take_held(signal_first(held), taking->info);
    taking->is_found = held || real_dequeue(taking->set & KERNEL_QUEUED, taking->info);
    if (taking->is_found) {
        review(taking->set);
    } else if (expected) {
        routing.suspects |= expected;
        review(0);
    }
    lock_drop(&routing.lock);
}

bool process_take(Thread *thread, SignalSet set, siginfo_t *info)
{
    Taking taking = {set, info, false};
    signals_of(thread)->offered &= ~set;
    run_unfiltered(take_job, &taking);
    return taking.is_found;
}

void process_hold(const siginfo_t *info)
{
    SignalSet bit = SIGNAL_BIT(info->si_signo);
    if (atomic_fetch_or(&routing.claimed, bit) & bit) {
        if (info->si_signo >= SIGNAL_FIRST_QUEUED)
            SYS(rt_sigqueueinfo, m_tid(m_current()), info->si_signo, info);
        return;
    }
    routing.slots[info->si_signo] = *info;
    routing.held |= bit;
    bell_ring();
}

void process_discard_held(SignalSet set)
{
    siginfo_t info;
    if (!(routing.held & set))
        return;
    lock_take(&routing.lock);
    FOR_EACH_SIGNAL (signal, routing.held & set)
        take_held((int)signal, &info);
    review(0);
    lock_drop(&routing.lock);
}

void process_claim_leaders_own(void)
{
    siginfo_t info;
    FOR_EACH_SIGNAL (signal, atomic_exchange(&routing.suspects, 0) & ~routing.claimed) {
        if (!real_dequeue(SIGNAL_BIT(signal) & KERNEL_QUEUED, &info))
            continue;
        Thread *first = info.si_code == SI_TKILL ? thread_lock_by_id(process_id) : NULL;
        if (first) {
            queue_post(first, &info);
            lock_drop(&first->lock);
        } else {
            process_hold(&info);
        }
        review_job(&(SignalSet){SIGNAL_BIT(signal)});
    }
}
