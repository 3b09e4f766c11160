#include "shim/core/signal/queue.h"

#include <sys/resource.h>

#include "runtime/machine.h"
#include "shim/base/pool.h"
#include "shim/core/signal/action.h"
#include "shim/core/signal/state.h"
#include "shim/core/thread/binding.h"

/* Thread.queue is the last of a ring. If memory is short, a signal is pending with no entry. */
typedef struct QueuedSignal {
    struct QueuedSignal *next;
    struct Shard *shard; /* The sender's. */
    siginfo_t info;
} QueuedSignal;

typedef struct Shard {
    OWN_LINE Pool pool;
    _Atomic int64_t queued;
    _Atomic int64_t batches; /* Within one of what is queued, so that it seldom changes. */
} Shard;

enum { BATCH = 16 };

static PER_RUN struct {
    Shard shards[MAX_PS];
    OWN_LINE _Atomic int64_t batches; /* Of all shards. */
} entries;

static void recount(Shard *shard, int change)
{
    int64_t queued = atomic_fetch_add(&shard->queued, change) + change, batches = shard->batches;
    int step = (queued > (batches + 1) * BATCH) - (queued <= (batches - 1) * BATCH);
    if (step && atomic_compare_exchange_strong(&shard->batches, &batches, batches + step))
        entries.batches += step;
}

static QueuedSignal *take_entry(void)
{
    Shard *shard = &entries.shards[sched_shard()];
    QueuedSignal *entry = pool_take_with_reserve(&shard->pool, sizeof *entry);
    if (!entry)
        return NULL;
    entry->shard = shard;
    recount(shard, 1);
    return entry;
}

static void give_entry(QueuedSignal *entry)
{
    recount(entry->shard, -1);
    pool_give(&entry->shard->pool, entry);
}

/* Far from `count`, it need not read the shards. */
static bool are_queued(uint64_t count)
{
    uint64_t queued = 0, shards = sched_shard_count();
    if ((nanos_max(0, entries.batches) + shards) * BATCH < count)
        return false;
    for (uint64_t i = 0; i < shards; i++)
        queued += entries.shards[i].queued;
    return queued >= count;
}

/* A filter may forbid reading the limit, and then the last reading stands. */
static bool is_at_limit(void)
{
    enum { ALWAYS_ALLOWED = 1 };
    static PER_RUN _Atomic uint64_t limit_complement;
    Thread *sender = thread_of(m_running(m_current()));
    struct rlimit limit = {0};
    if (!is_sealed() && !(sender && thread_bound(sender) & BOUND_FILTER) &&
        !SYS(prlimit64, 0, RLIMIT_SIGPENDING, NULL, &limit) && limit_complement != ~limit.rlim_cur)
        limit_complement = ~limit.rlim_cur;
    uint64_t most = ~limit_complement;
    return are_queued(most > ALWAYS_ALLOWED ? most : ALWAYS_ALLOWED);
}

static bool is_expiry_of(const siginfo_t *info, int timer)
{
    return info->si_code == SI_TIMER && info->si_timerid == timer;
}

/* A timer has one signal queued at most, which counts the expiries that follow. */
static bool add_overrun(Thread *thread, const siginfo_t *info)
{
    for (QueuedSignal *each = signals_of(thread)->queue; each;) {
        siginfo_t *earlier = &each->info;
        if (is_expiry_of(earlier, info->si_timerid)) {
            if (__builtin_add_overflow(earlier->si_overrun, info->si_overrun + 1L,
                                       &earlier->si_overrun))
                earlier->si_overrun = INT32_MAX;
            return true;
        }
        each = each->next == signals_of(thread)->queue ? NULL : each->next;
    }
    return false;
}

long queue_add(Thread *thread, const siginfo_t *info)
{
    SignalSet bit = SIGNAL_BIT(info->si_signo);
    bool is_timer = info->si_code == SI_TIMER, is_queued = info->si_signo >= SIGNAL_FIRST_QUEUED;
    if (PEEK(signals_of(thread)->pending) & bit &&
        (is_timer ? add_overrun(thread, info) : !is_queued))
        return 0;
    bool may_fail = is_queued && !is_timer && info->si_code != SI_USER;
    QueuedSignal *entry = may_fail && is_at_limit() ? NULL : take_entry();
    if (entry) {
        entry->info = *info;
        entry->next = signals_of(thread)->queue ? signals_of(thread)->queue->next : entry;
        if (signals_of(thread)->queue)
            signals_of(thread)->queue->next = entry;
        signals_of(thread)->queue = entry;
    } else if (may_fail) {
        return -EAGAIN;
    }
    signals_of(thread)->pending |= bit;
    return 0;
}

/* Sets `pending` and then reads the mask; the Thread does the reverse. */
long queue_post(Thread *thread, const siginfo_t *info)
{
    SignalSet bit = SIGNAL_BIT(info->si_signo);
    if (!((signals_of(thread)->mask | signals_of(thread)->awaited) & bit) &&
        action_effect(info->si_signo) == EFFECT_NONE)
        return 0;
    long error = queue_add(thread, info);
    if (error)
        return error;
    chaos_window();
    if (!((signals_of(thread)->mask | signals_of(thread)->awaited) & bit) ||
        signals_of(thread)->is_listening)
        kick_g(thread_g(thread), ATTENTION_SIGNAL);
    if (thread != thread_current())
        g_wake(thread_g(thread));
    return 0;
}

void queue_post_by_id(int tid, const siginfo_t *info)
{
    Thread *thread = thread_lock_by_id(tid);
    if (!thread)
        return;
    queue_post(thread, info);
    lock_drop(&thread->lock);
}

static void remove_after(Thread *thread, QueuedSignal *before)
{
    QueuedSignal *entry = before->next;
    before->next = entry->next;
    if (entry == signals_of(thread)->queue)
        signals_of(thread)->queue = before == entry ? NULL : before;
    give_entry(entry);
}

/* Returns whether another of that signal is left. */
static bool remove_first(Thread *thread, int signal, siginfo_t *info)
{
    QueuedSignal *last = signals_of(thread)->queue, *before = last, *found = NULL;
    bool has_more = false;
    *info = (siginfo_t){.si_signo = signal, .si_code = SI_USER};
    for (QueuedSignal *each = last; each && !has_more;
         each = each->next == last ? NULL : each->next) {
        if (each->next->info.si_signo != signal)
            continue;
        has_more = found;
        if (!found)
            found = (before = each)->next;
    }
    if (found) {
        *info = found->info;
        remove_after(thread, before);
    }
    return has_more;
}

bool queue_take(Thread *thread, SignalSet set, siginfo_t *info)
{
    if (!(set &= PEEK(signals_of(thread)->pending)))
        return false;
    int signal = signal_next(set);
    if (!remove_first(thread, signal, info))
        signals_of(thread)->pending &= ~SIGNAL_BIT(signal);
    return true;
}

bool queue_lock_and_take(Thread *thread, SignalSet set, siginfo_t *info)
{
    lock_take(&thread->lock);
    bool is_found = queue_take(thread, set, info);
    lock_drop(&thread->lock);
    return is_found;
}

void queue_discard(Thread *thread, SignalSet set)
{
    siginfo_t info;
    while (queue_take(thread, set, &info)) {
    }
}

void queue_discard_expiry(Thread *thread, int signal, int timer)
{
    QueuedSignal *last = signals_of(thread)->queue, *before = NULL;
    bool has_more = false;
    for (QueuedSignal *each = last; each; each = each->next == last ? NULL : each->next) {
        if (is_expiry_of(&each->next->info, timer))
            before = each;
        else
            has_more |= each->next->info.si_signo == signal;
    }
    if (!before)
        return;
    remove_after(thread, before);
    if (!has_more)
        signals_of(thread)->pending &= ~SIGNAL_BIT(signal);
}

void queue_discard_everywhere(SignalSet set)
{
    if (!are_queued(1))
        return;
    FOR_EACH_THREAD (thread) {
        if (!(signals_of(thread)->pending & set))
            continue;
        lock_take(&thread->lock);
        queue_discard(thread, set);
        lock_drop(&thread->lock);
    }
}
