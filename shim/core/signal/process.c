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
#include "shim/core/signal/expose.h"
#include "shim/core/signal/forkers.h"
#include "shim/core/signal/news.h"
#include "shim/core/signal/proxy.h"
#include "shim/core/signal/state.h"
#include "shim/core/thread/binding.h"
#include "shim/core/thread/ids.h"

#define KERNEL_QUEUED (~RESERVED_SIGNALS & ~SIGNAL_BIT(SIGNAL_RELAY))
#define PROFILING_SIGNALS (SIGNAL_BIT(SIGPROF) | SIGNAL_BIT(SIGVTALRM) | SIGNAL_BIT(SIGXCPU))

PER_RUN _Atomic SignalSet cpu_timer_signals;

static PER_RUN struct {
    OWN_LINE _Atomic SignalSet noticed;
    OWN_LINE Lock lock;
    _Atomic SignalSet suspects; /* Noticed, yet not found: they may be the leader's own. */
    _Atomic SignalSet unwatched, ever_awaited, claimed, held;
    siginfo_t slots[SIGNAL_MAX + 1];
    _Atomic int favourites[SIGNAL_MAX + 1];
    Thread *last_takers[SIGNAL_MAX + 1]; /* As in the kernel, a search starts from there. */
} routing;

static bool accepts(Thread *thread, SignalSet bit)
{
    return thread && thread->tid && (~signals_of(thread)->mask | signals_of(thread)->awaited) & bit;
}

static bool is_taker(G *g, void *bit)
{
    return accepts(thread_of(g), *(SignalSet *)bit);
}

/* A real call may be working or waiting, and only its clock tells which. */
static bool is_busy_taker(G *g, void *bit)
{
    if (!is_taker(g, bit) || !g_is_waiting(g))
        return is_taker(g, bit);
    Nanos before = cpu_time_estimate(g);
    return cpu_time_estimate(g) > before;
}

static Thread *find_running_taker(SignalSet bit)
{
    G *g = sched_find_running(is_busy_taker, &bit);
    return thread_of(g ? g : sched_find_running(is_taker, &bit));
}

/* The kernel shows whose SIGCHLD is pending only by handing it out, so it is put back. */
static int find_forker(void)
{
    siginfo_t info;
    if (is_sealed() || !forkers_are_known() || !real_dequeue(SIGNAL_BIT(SIGCHLD), &info))
        return 0;
    SYS(rt_sigqueueinfo, m_tid(m_current()), SIGCHLD, &info);
    return info.si_code > 0 ? forkers_find(info.si_pid) : 0;
}

/* The thread that the kernel would try first, if it is not the first. */
static Thread *find_favourite(int signal)
{
    int tid = atomic_exchange(&routing.favourites[signal], 0);
    /* Whoever gets it would only ignore it, unless that thread waits for it. */
    if (!tid && signal == SIGCHLD &&
        (action_effect(signal) == EFFECT_HANDLER || routing.ever_awaited & SIGNAL_BIT(signal)))
        tid = find_forker();
    if (tid)
        return tid >= THREAD_ID_MIN ? id_owner(tid) : NULL;
    return SIGNAL_BIT(signal) & (PROFILING_SIGNALS | cpu_timer_signals)
               ? find_running_taker(SIGNAL_BIT(signal))
               : NULL;
}

SignalSet process_contested(void)
{
    return SIGNAL_BIT(SIGCHLD) | PROFILING_SIGNALS | cpu_timer_signals;
}

static Thread *choose_taker(int signal)
{
    SignalSet bit = SIGNAL_BIT(signal);
    Thread *const preferred[] = {find_favourite(signal), thread_first,
                                 thread_of(m_running(m_current())), routing.last_takers[signal]};
    for (size_t i = 0; i < COUNT_OF(preferred); i++)
        if (accepts(preferred[i], bit))
            return preferred[i];
    FOR_EACH_THREAD (thread)
        if (accepts(thread, bit))
            return routing.last_takers[signal] = thread;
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
    if (!(signals_of(thread)->awaited & bit) || signals_of(thread)->is_listening)
        kick_g(thread_g(thread), ATTENTION_SIGNAL);
    if (thread != thread_current())
        g_wake(thread_g(thread));
    return true;
}

/* Returns those that need no Thread, since the kernel's default action is the right one. */
static SignalSet route(SignalSet set)
{
    Thread *router = thread_of(m_running(m_current()));
    SignalSet for_kernel = 0;
    FOR_EACH_SIGNAL (signal, set) {
        SignalSet bit = SIGNAL_BIT(signal);
        for (Thread *thread; (thread = choose_taker((int)signal));) {
            bool is_plain = action_effect((int)signal) != EFFECT_HANDLER &&
                            !(signals_of(thread)->awaited & bit);
            if (is_plain && !(routing.held & bit))
                for_kernel |= bit;
            else if (is_plain && accepts(router, bit))
                thread = router; /* It may be the sender, who must not outrun a fatal signal. */
            if (for_kernel & bit || offer(thread, bit))
                break;
        }
    }
    return for_kernel;
}

static SignalSet queued_in_kernel(void)
{
    SignalSet pending = 0;
    if (!is_sealed())
        SYS(rt_sigpending, &pending, sizeof pending);
    return pending & KERNEL_QUEUED;
}

SignalSet process_pending(void)
{
    return queued_in_kernel() | routing.held;
}

SignalSet process_held(void)
{
    return routing.held;
}

bool process_has_noticed(void)
{
    return routing.unwatched;
}

/* The service's signalfd is readable only for those in the kernel that nobody has noticed. */
static void watch_for_others(SignalSet queued)
{
    SignalSet watched = ~queued & ~RESERVED_SIGNALS;
    routing.unwatched = queued;
    if (is_sealed())
        return;
    OwnFd *own = hidden_fd(HIDDEN_SIGNALS);
    int fd = own_fd_take(own);
    SYS(signalfd4, fd, &watched, sizeof watched, 0);
    own_fd_drop(own, fd);
    if (queued)
        proxy_rouse_all();
}

/* With the lock held. Routes what is new, and what is pending of `again`. */
static void review(SignalSet again)
{
    for (;;) {
        SignalSet queued = queued_in_kernel(), pending = queued | routing.held;
        SignalSet known = PEEK(routing.noticed);
        chaos_window();
        if (pending != known)
            routing.noticed = pending;
        if (pending & ~known & routing.held & signalfd_signals)
            expose_rouse_listeners();
        if ((again = route(pending & (again | ~known)))) {
            real_let_through(again);
            continue;
        }
        if (queued != PEEK(routing.unwatched))
            watch_for_others(queued);
        return;
    }
}

static void review_job(void *again)
{
    lock_take(&routing.lock);
    review(*(SignalSet *)again);
    lock_drop(&routing.lock);
}

/* A router may have the signal in hand, or be stopping or ending the process with it. */
static void arrivals_job(void *unused)
{
    (void)unused;
    if (process_pending() || atomic_load(&routing.lock.held))
        review_job(&(SignalSet){0});
}

void process_route_arrivals(void)
{
    run_unfiltered(arrivals_job, NULL);
}

void process_note_awaited(SignalSet set)
{
    if (set & ~routing.ever_awaited)
        routing.ever_awaited |= set;
}

void process_favour(int signal, int tid)
{
    routing.favourites[signal] = tid;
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

siginfo_t process_peek_held(int signal)
{
    return routing.slots[signal];
}

bool process_claim_held(int signal)
{
    siginfo_t info;
    lock_take(&routing.lock);
    bool is_held = routing.held & SIGNAL_BIT(signal);
    if (is_held) {
        take_held(signal, &info);
        chaos_window();
        routing.noticed &= ~SIGNAL_BIT(signal);
    }
    lock_drop(&routing.lock);
    return is_held;
}

typedef struct Taking {
    SignalSet set;
    siginfo_t *info;
    bool is_found;
} Taking;

/* In the kernel's order, which puts only lower numbers ahead of one that weft holds. */
static bool take_next(SignalSet set, siginfo_t *info)
{
    int held = routing.held & set ? signal_next(routing.held & set) : 0;
    if (held)
        set &= SIGNAL_BIT(held) & FAULT_SIGNALS ? 0 : SIGNAL_BIT(held) - 1;
    if (!is_sealed() && set & KERNEL_QUEUED && real_dequeue(set & KERNEL_QUEUED, info))
        return true;
    if (held)
        take_held(held, info);
    return held;
}

static void take_job(void *arg)
{
    Taking *taking = arg;
    lock_take(&routing.lock);
    SignalSet expected = routing.noticed & taking->set;
    taking->is_found = take_next(taking->set, taking->info);
    if (!taking->is_found)
        routing.suspects |= expected;
    if (taking->is_found || expected)
        review(0);
    lock_drop(&routing.lock);
}

/* The rest stay on offer to this Thread, whose mask may yet change before their turn comes. */
bool process_take(Thread *thread, SignalSet set, siginfo_t *info)
{
    Taking taking = {set, info, false};
    signals_of(thread)->offered &= ~set;
    run_unfiltered(take_job, &taking);
    if (taking.is_found)
        process_offer_noticed(thread, set);
    return taking.is_found;
}

/* Returns false if that signal's slot is taken. */
static bool hold(const siginfo_t *info)
{
    SignalSet bit = SIGNAL_BIT(info->si_signo);
    if (atomic_fetch_or(&routing.claimed, bit) & bit)
        return false;
    routing.slots[info->si_signo] = *info;
    chaos_window();
    routing.held |= bit;
    chaos_window();
    return true;
}

void process_hold(const siginfo_t *info)
{
    Thread *thread = thread_of(m_running(m_current()));
    if (!hold(info)) {
        if (info->si_signo >= SIGNAL_FIRST_QUEUED)
            SYS(rt_sigqueueinfo, m_tid(m_current()), info->si_signo, info);
    } else if (thread && thread_bound(thread) & BOUND_FILTER) {
        /* A filter may forbid the bell, so the Thread takes the signal or declines it. */
        signals_of(thread)->offered |= SIGNAL_BIT(info->si_signo);
        *thread_attention(thread) |= ATTENTION_SIGNAL;
        g_wake_from_handler(thread_g(thread));
    } else {
        news_announce();
    }
}

/* What the kernel does on sending these, such as resuming the process, is more than queueing. */
bool process_can_post(Thread *sender, int signal)
{
    SignalSet bit = signal_set_of(signal);
    if (bit & RESERVED_SIGNALS)
        return true;
    return bit & ~(STOP_SIGNALS | SIGNAL_BIT(SIGCONT) | signalfd_signals | process_contested()) &&
           signal < SIGNAL_FIRST_QUEUED && action_effect(signal) == EFFECT_HANDLER &&
           !thread_bound(sender) && !thread_bound(thread_first) &&
           (accepts(thread_first, bit) || accepts(sender, bit));
}

void process_post(const siginfo_t *info)
{
    hold(info);
    run_unfiltered(review_job, &(SignalSet){0});
}

static void do_nothing(void *unused)
{
    (void)unused;
}

static void await_leaders_handler(void *unused)
{
    cross_call(m_leader(), do_nothing, unused);
}

/* A change of mask has the kernel look at the process's queue for this M. If the signal has left
 * it, then the stop has reached every M, or the leader is in its handler. */
void process_catch_up(int signal)
{
    real_mask(SIG_BLOCK, RESERVED_SIGNALS);
    real_mask(SIG_UNBLOCK, RESERVED_SIGNALS);
    if (SIGNAL_BIT(signal) & RESERVED_SIGNALS & ~routing.held && !is_sealed())
        run_unfiltered(await_leaders_handler, NULL);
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
    SignalSet suspects = atomic_exchange(&routing.suspects, 0) & KERNEL_QUEUED;
    if (suspects && (suspects &= process_pending())) {
        expose_forward(process_id, suspects);
        review_job(&suspects);
    }
}
