/* A wait stays on its PollDesc for the whole call, parked or not, so that a close can find it.
 * `is_fired` is set by an event and cleared before a try, so no event after a failed try is lost.
 * `trying` holds off a close until the kernel has the file. */
#include "runtime/sched/netpoll.h"

#include "runtime/mechanism/kick.h"
#include "runtime/mechanism/monopoly.h"
#include "runtime/netpoll.h"
#include "runtime/poller/poller.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/park.h"
#include "runtime/sched/ready.h"
#include "runtime/sched/sysmon.h"

enum { TRY_NONE, TRY_BRIEF, TRY_MAY_BLOCK };

/* A try that takes this long is blocked in the kernel, and so holds its file. */
#define TRY_PATIENCE (50 * MILLISECOND)

static PER_RUN PollDesc closed;

long netpoll_open(OwnFd fds[POLLER_FDS_MAX])
{
    return poller_open(fds);
}

static long set_watch(PollDesc *desc, unsigned events)
{
    unsigned old = PEEK(desc->watched);
    if (LIKELY(old == events))
        return 0;
    Group *group = &sched.groups[desc->poller];
    long error = poller_watch(group->poller, desc->fd, desc, old, events);
    if (error && events)
        return error;
    POKE(desc->watched, events);
    if (!old || !events)
        group->watched_count += events ? 1 : -1;
    return 0;
}

/* A descriptor moves to its waiter's poller. The new watch reports whatever is ready, so no event
 * is lost. If others wait for it, it stays, and the waiter's M will not see to that poller. */
static void follow(PollDesc *desc)
{
    uint8_t here = group_of(g_current())->id;
    if (LIKELY(desc->poller == here))
        return;
    if (!desc->waits)
        set_watch(desc, 0);
    if (!PEEK(desc->watched))
        desc->poller = here;
    else if (idle_is_unwatched(&sched.groups[desc->poller]))
        sysmon_rouse();
}

static long watch(PollDesc *desc, unsigned events)
{
    return set_watch(desc, PEEK(desc->watched) | events);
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
    POKE(wait->was_fired, true);
    atomic_store_explicit(&wait->is_fired, true, memory_order_release); /* Pairs with the taker. */
    g_wake_onto(wait->g, woken);
}

static void fire_waits(PollDesc *desc, unsigned events, bool only_exclusive, GList *woken)
{
    unsigned unclaimed = events;
    for (PollWait *wait = desc->waits; wait; wait = after(desc, wait)) {
        if (wait->is_direct)
            continue;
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

/* An event would wake a watcher as well as a direct call. */
static long unwatch_if_all_direct(PollDesc *desc)
{
    for (PollWait *wait = desc->waits; wait; wait = after(desc, wait))
        if (wait->events && !wait->is_direct)
            return 0;
    return set_watch(desc, 0);
}

long netpoll_join(PollDesc *desc, PollWait *wait, uint32_t edges)
{
    follow(desc);
    long error = wait->is_direct ? unwatch_if_all_direct(desc) : watch(desc, wait->events);
    if (error)
        return error;
    wait->g = g_current();
    POKE(wait->was_fired, false);
    POKE(wait->desc, desc);
    POKE(wait->is_fired, PEEK(desc->edges) != edges);
    POKE(wait->trying, TRY_NONE);
    enlist(desc, wait);
    if (!wait->is_exclusive)
        desc->waits = wait;
    return 0;
}

void netpoll_rest(PollDesc *desc)
{
    if (LIKELY(!PEEK(desc->watched)) || netpoll_has_waits(desc))
        return;
    lock_take(&desc->lock);
    unwatch_if_all_direct(desc);
    lock_drop(&desc->lock);
}

bool netpoll_take_firing(PollWait *wait)
{
    return atomic_load(&wait->is_fired) && atomic_exchange(&wait->is_fired, false);
}

bool netpoll_is_stale(PollDesc *desc)
{
    unsigned events = PEEK(desc->watched);
    return events &&
           poller_watch(sched.groups[desc->poller].poller, desc->fd, desc, events, events);
}

bool netpoll_is_closed(const PollDesc *desc)
{
    return desc == &closed;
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

/* A close can move the wait until its PollDesc is locked. */
static PollDesc *lock_desc_of(PollWait *wait)
{
    for (;;) {
        PollDesc *desc = atomic_load(&wait->desc);
        lock_take(&desc->lock);
        if (LIKELY(desc == PEEK(wait->desc)))
            return desc;
        lock_drop(&desc->lock);
    }
}

void netpoll_begin_direct(PollWait *wait)
{
    PollDesc *desc = lock_desc_of(wait);
    wait->is_direct = true;
    unwatch_if_all_direct(desc);
    lock_drop(&desc->lock);
}

long netpoll_end_direct(PollWait *wait, bool may_watch)
{
    if (!may_watch) {
        wait->is_direct = false;
        return -EPERM;
    }
    PollDesc *desc = lock_desc_of(wait);
    follow(desc);
    long error = netpoll_is_closed(desc) ? -EBADF : watch(desc, wait->events);
    wait->is_direct = false;
    POKE(wait->is_fired, true); /* The call may never have reached the kernel. */
    lock_drop(&desc->lock);
    return error;
}

static __attribute__((noinline)) void pass_firing_on(PollDesc *desc, unsigned events)
{
    GList woken = {0};
    fire_waits(desc, events, true, &woken);
    ready_all(&woken);
}

/* An event that `is_ready` is too early for sets the flag again. */
void netpoll_spare_others(PollWait *wait, bool (*is_ready)(void *), void *arg)
{
    if (__atomic_load_n(&wait->next, __ATOMIC_RELAXED) == wait ||
        !atomic_exchange(&wait->was_fired, false))
        return;
    chaos_window();
    if (is_ready(arg))
        POKE(wait->was_fired, true);
}

PollDesc *netpoll_leave(PollWait *wait)
{
    PollDesc *desc = lock_desc_of(wait);
    delist(desc, wait);
    wait->g = NULL;
    if (desc->waits && wait->is_exclusive && PEEK(wait->was_fired))
        pass_firing_on(desc, wait->events);
    return desc;
}

/* A G that is off its M is past the system call, and may be waiting for the caller's own P. A
 * direct call is cut, and then goes on as an ordinary wait, unless it alone keeps the file. */
static void await_try(PollWait *wait)
{
    unsigned steps = 0;
    Nanos until = clock_now() + TRY_PATIENCE;
    M *m;
    for (uint8_t trying; (trying = atomic_load(&wait->trying)) && (m = atomic_load(&wait->g->m)) &&
                         (trying == TRY_BRIEF || clock_now() < until);) {
        if (wait->is_direct && !netpoll_is_closed(PEEK(wait->desc)) && kick_direct_call(m))
            thread_nap();
        else
            backoff(&steps);
    }
}

static COLD void move_waits(PollDesc *desc, PollDesc *duplicate)
{
    GList woken = {0};
    PollDesc *to = duplicate ? duplicate : &closed;
    lock_take(&to->lock);
    /* The same poller, since somebody is watching it. As in `follow`, no event is lost. */
    if (!PEEK(to->watched))
        to->poller = desc->poller;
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
    set_watch(desc, 0);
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

static void deliver_events(Group *group, const PollerEvent *events, int count, int most,
                           GList *woken)
{
    COUNT(m_current(), polls);
    if (PEEK(group->has_backlog) != (count == most))
        POKE(group->has_backlog, count == most);
    chaos_window();
    /* Each wait is on another G's stack. Asked for together, the misses overlap. */
    for (int i = 0; i < count; i++)
        if (events[i].token)
            __builtin_prefetch(
                __atomic_load_n(&((PollDesc *)events[i].token)->waits, __ATOMIC_RELAXED));
    for (int i = 0; i < count; i++) {
        PollDesc *desc = events[i].token;
        if (!desc) {
            park_answer_alarm(group, woken);
            continue;
        }
        lock_take(&desc->lock);
        if (events[i].events & POLLER_UNUSUAL)
            POKE(desc->was_unusual, true);
        /* Pairs with netpoll_edges. */
        atomic_store_explicit(&desc->edges, PEEK(desc->edges) + 1, memory_order_release);
        fire_waits(desc, events[i].events, false, woken);
        lock_drop(&desc->lock);
    }
}

void netpoll_check(Group *group, int most, GList *woken)
{
    PollerEvent events[POLLER_BATCH];
    deliver_events(group, events, poller_wait(group->poller, events, most, false), most, woken);
}

void netpoll_wait(Group *group, int most, GList *woken)
{
    PollerEvent events[POLLER_BATCH];
    monopoly_sleep(m_current());
    int count = poller_wait(group->poller, events, most, true);
    monopoly_wake(m_current());
    deliver_events(group, events, count, most, woken);
}

void netpoll_break(void)
{
    FOR_EACH_GROUP (group)
        kick_watchers(group);
}
