/* A wait stays on its PollDesc for the whole call, parked or not, so that a close can find it.
 * `is_fired` is set by an event and cleared before a try, so no event after a failed try is lost.
 * `trying` holds off a close until the kernel has the file. */
#include "runtime/sched/netpoll.h"

#include "runtime/netpoll.h"
#include "runtime/poller/poller.h"
#include "runtime/sched/monopoly.h"
#include "runtime/sched/ready.h"

enum { TRY_NONE, TRY_BRIEF, TRY_MAY_BLOCK };

/* A try that takes this long is blocked in the kernel, and so holds its file. */
#define TRY_PATIENCE (50 * MILLISECOND)

static PER_RUN struct {
    OWN_LINE _Atomic bool is_armed;
    OWN_LINE _Atomic bool is_break_pending;
    PollDesc closed;
} netpoll;

long netpoll_open(OwnFd fds[POLLER_FDS_MAX])
{
    return poller_open(fds);
}

static long watch(PollDesc *desc, unsigned events)
{
    unsigned old = PEEK(desc->watched);
    if (LIKELY((old & events) == events))
        return 0;
    if (!PEEK(netpoll.is_armed))
        netpoll.is_armed = true;
    long error = poller_watch(desc->fd, desc, old, old | events);
    if (!error)
        POKE(desc->watched, old | events);
    return error;
}

static void enlist(PollDesc *desc, PollWait *wait)
{
    PollWait *first = desc->waits;
    wait->next = first ? first : wait;
    wait->previous = first ? first->previous : wait;
    wait->previous->next = wait->next->previous = wait;
    if (!first)
        desc->waits = wait;
}

static void delist(PollDesc *desc, PollWait *wait)
{
    wait->previous->next = wait->next;
    wait->next->previous = wait->previous;
    if (desc->waits == wait)
        desc->waits = wait->next == wait ? NULL : wait->next;
}

static PollWait *after(PollDesc *desc, PollWait *wait)
{
    return wait->next == desc->waits ? NULL : wait->next;
}

static void fire(PollWait *wait, GList *woken)
{
    wait->was_fired = true;
    atomic_store_explicit(&wait->is_fired, true, memory_order_release); /* Pairs with the taker. */
    g_wake_onto(wait->g, woken);
}

static void fire_waits(PollDesc *desc, unsigned events, bool only_exclusive, GList *woken)
{
    unsigned unclaimed = events;
    for (PollWait *wait = desc->waits; wait; wait = after(desc, wait)) {
        if (wait->is_exclusive ? wait->events & unclaimed
                               : wait->events & events && !only_exclusive)
            fire(wait, woken);
        if (wait->is_exclusive)
            unclaimed &= ~wait->events;
        /* Exclusive waits stand behind the others, so a long line of them is not walked. */
        if (wait->is_exclusive && !(unclaimed & PEEK(desc->watched)))
            break;
    }
}

long netpoll_join(PollDesc *desc, PollWait *wait, uint32_t edges)
{
    long error = watch(desc, wait->events);
    if (error)
        return error;
    wait->g = g_current();
    wait->was_fired = false;
    POKE(wait->desc, desc);
    POKE(wait->is_fired, PEEK(desc->edges) != edges);
    POKE(wait->trying, TRY_NONE);
    enlist(desc, wait);
    if (!wait->is_exclusive)
        desc->waits = wait;
    return 0;
}

bool netpoll_take_firing(PollWait *wait)
{
    return atomic_load(&wait->is_fired) && atomic_exchange(&wait->is_fired, false);
}

bool netpoll_is_closed(const PollDesc *desc)
{
    return desc == &netpoll.closed;
}

/* Sets `trying` and then reads `desc`; netpoll_close does the reverse. */
int netpoll_begin_try(PollWait *wait, bool may_block)
{
    atomic_store(&wait->trying, may_block ? TRY_MAY_BLOCK : TRY_BRIEF);
    PollDesc *desc = atomic_load(&wait->desc);
    chaos_window();
    return netpoll_is_closed(desc) ? -1 : desc->fd;
}

void netpoll_end_try(PollWait *wait)
{
    atomic_store_explicit(&wait->trying, TRY_NONE,
                          memory_order_release); /* Pairs with await_try. */
}

PollDesc *netpoll_leave(PollWait *wait)
{
    PollDesc *desc;
    for (;;) {
        desc = atomic_load(&wait->desc);
        lock_take(&desc->lock);
        if (LIKELY(desc == PEEK(wait->desc)))
            break;
        lock_drop(&desc->lock);
    }
    delist(desc, wait);
    wait->g = NULL;
    if (desc->waits && wait->is_exclusive && wait->was_fired) {
        GList woken = {0};
        fire_waits(desc, wait->events, true, &woken);
        ready_all(&woken);
    }
    return desc;
}

/* A G that is off its M is past the system call, and may be waiting for the caller's own P. */
static void await_try(PollWait *wait)
{
    unsigned steps = 0;
    Nanos until = clock_now() + TRY_PATIENCE;
    for (uint8_t trying; (trying = atomic_load(&wait->trying)) && atomic_load(&wait->g->m) &&
                         (trying == TRY_BRIEF || clock_now() < until);)
        backoff(&steps);
}

static COLD void move_waits(PollDesc *desc, PollDesc *duplicate)
{
    GList woken = {0};
    PollDesc *to = duplicate ? duplicate : &netpoll.closed;
    lock_take(&to->lock);
    /* The new watch reports whatever is ready, so no event is lost in the move. */
    bool is_watched = duplicate && !watch(duplicate, PEEK(desc->watched));
    for (PollWait *wait; (wait = desc->waits);) {
        delist(desc, wait);
        enlist(to, wait);
        atomic_store(&wait->desc, to);
        await_try(wait);
        if (!is_watched)
            fire(wait, &woken);
    }
    lock_drop(&to->lock);
    ready_all(&woken);
}

void netpoll_forsake(PollDesc *desc)
{
    GList woken = {0};
    if (PEEK(desc->watched))
        poller_watch(desc->fd, desc, PEEK(desc->watched), 0);
    POKE(desc->watched, 0);
    POKE(desc->was_unusual, false);
    for (PollWait *wait = desc->waits; wait; wait = after(desc, wait))
        fire(wait, &woken);
    ready_all(&woken);
}

void netpoll_close(PollDesc *desc, PollDesc *duplicate)
{
    if (desc->waits)
        move_waits(desc, duplicate);
    netpoll_forsake(desc);
}

bool netpoll_is_armed(void)
{
    return PEEK(netpoll.is_armed);
}

static void deliver_events(const PollerEvent *events, int count, GList *woken)
{
    COUNT(polls);
    chaos_window();
    /* Each wait is on another G's stack. Asked for together, the misses overlap. */
    for (int i = 0; i < count; i++)
        __builtin_prefetch(
            __atomic_load_n(&((PollDesc *)events[i].token)->waits, __ATOMIC_RELAXED));
    for (int i = 0; i < count; i++) {
        PollDesc *desc = events[i].token;
        lock_take(&desc->lock);
        if (events[i].events & POLLER_UNUSUAL)
            POKE(desc->was_unusual, true);
        /* Pairs with netpoll_edges. */
        atomic_store_explicit(&desc->edges, PEEK(desc->edges) + 1, memory_order_release);
        fire_waits(desc, events[i].events, false, woken);
        lock_drop(&desc->lock);
    }
}

void netpoll_check(int most, GList *woken)
{
    PollerEvent events[POLLER_BATCH];
    deliver_events(events, poller_wait(events, most, 0), woken);
}

void netpoll_wait(Nanos deadline, GList *woken)
{
    PollerEvent events[NETPOLL_BATCH];
    monopoly_sleep(m_current());
    int count = poller_wait(events, NETPOLL_BATCH,
                            deadline == FOREVER ? FOREVER : nanos_max(1, deadline - clock_now()));
    monopoly_wake(m_current());
    deliver_events(events, count, woken);
    chaos_window();
    atomic_store(&netpoll.is_break_pending, false);
}

void netpoll_break(void)
{
    if (!atomic_exchange(&netpoll.is_break_pending, true))
        poller_break();
}
