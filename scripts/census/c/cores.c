#include "scripts/census/c/cores.h"

#include <linux/futex.h>
#include <sys/timerfd.h>

/* How far one core may get ahead of the rest. */
#define TURN (4 * MICROSECOND)
/* From a wake-up, or a clone, until the thread runs. */
#define WAKE_DELAY (5 * MICROSECOND)
#define START_DELAY (30 * MICROSECOND)
/* How often the real kernel is asked which descriptors are ready. */
#define POLL_PERIOD (2 * MICROSECOND)

enum { MAX_TIMERS = 2 * MAX_PS, MAX_POLLED = 2 * MAX_CORES };

Running running;

static struct {
    Core all[MAX_CORES];
    Nanos due[MAX_CORES]; /* When each goes on. */
    size_t count;
    Nanos floor;
} cores;

static struct {
    struct {
        int fd;
        Nanos when;
    } all[MAX_TIMERS];
    size_t count;
} timers;

static struct {
    Nanos last, called_at; /* The second is 0 if there has been no call since. */
    struct pollfd fds[MAX_POLLED];
    Core *waiters[MAX_POLLED];
} polls;

static Nanos *due(const Core *core)
{
    return &cores.due[core - cores.all];
}

Core *core_add(M *m)
{
    Core *core = cores.all;
    while (core < cores.all + cores.count && core->number)
        core++;
    INVARIANT(core < cores.all + MAX_CORES);
    cores.count += core == cores.all + cores.count;
    *core = (Core){.m = m, .number = core - cores.all + 1, .waited = running.now + START_DELAY};
    *due(core) = core->waited;
    return core;
}

void core_cancel(Core *core)
{
    *core = (Core){0};
    *due(core) = FOREVER;
}

void cores_boot(void)
{
    struct timespec now = {0};
    SYS(clock_gettime, CLOCK_MONOTONIC, &now);
    cores.floor = running.now = from_timespec(now);
    running.core = core_add(NULL);
    running.core->waited = running.now;
    running.core->tid = (int)SYS(gettid, 0);
}

Nanos cores_floor(void)
{
    return cores.floor;
}

Core *core_at(size_t index)
{
    return index < cores.count ? &cores.all[index] : NULL;
}

Core *core_of_thread(int tid)
{
    for (Core *core = cores.all; core < cores.all + cores.count; core++)
        if (core->tid == tid)
            return core;
    return NULL;
}

Nanos core_cpu_time(const Core *core)
{
    return nanos_max(1, (core->is_waiting ? core->waiting_since : running.now) - core->waited);
}

static void wake(Core *core, Nanos now)
{
    core->is_woken = true;
    *due(core) = nanos_min(*due(core), nanos_max(now, core->waiting_since) + WAKE_DELAY);
}

long cores_wake(const void *word, long most)
{
    long count = 0;
    for (Core *core = cores.all; core < cores.all + cores.count && count < most; core++) {
        if (core->word == word && !core->is_woken) {
            wake(core, running.now);
            count++;
        }
    }
    return count;
}

void core_signal(Core *core, int signal)
{
    core->pending_signal = signal;
    if (core->is_waiting)
        wake(core, running.now);
}

void cores_note_call(void)
{
    polls.called_at = running.now;
}

/* As with epoll, an event wakes one of a descriptor's waiters. */
static bool is_attended(int fd)
{
    for (Core *core = cores.all; core < cores.all + cores.count; core++)
        if (core->fd_count == 1 && core->is_woken && core->fds->fd == fd)
            return true;
    return false;
}

static void wake_for_descriptors(Nanos now)
{
    size_t count = 0;
    for (Core *core = cores.all; core < cores.all + cores.count; core++) {
        for (size_t i = 0; i < core->fd_count && !core->is_woken; i++) {
            INVARIANT(count < MAX_POLLED);
            polls.waiters[count] = core;
            polls.fds[count++] = core->fds[i];
        }
    }
    polls.last = cores.floor = nanos_max(now, cores.floor);
    polls.called_at = 0;
    if (SYS(ppoll, polls.fds, count, &(struct timespec){0}) <= 0)
        return;
    for (size_t i = 0; i < count; i++)
        if (polls.fds[i].revents && !is_attended(polls.fds[i].fd))
            wake(polls.waiters[i], cores.floor);
}

void cores_set_timer(int fd, Nanos when)
{
    size_t i = 0;
    while (i < timers.count && timers.all[i].fd != fd)
        i++;
    INVARIANT(i < MAX_TIMERS);
    timers.count += i == timers.count;
    timers.all[i].fd = fd;
    timers.all[i].when = when;
}

static bool fire_timer(Nanos by)
{
    size_t first = 0;
    for (size_t i = 1; i < timers.count; i++)
        if (timers.all[i].when < timers.all[first].when)
            first = i;
    Nanos when = timers.count ? timers.all[first].when : FOREVER;
    if (when == FOREVER || when > by)
        return false;
    struct pollfd timer = {.fd = timers.all[first].fd, .events = POLLIN};
    timers.all[first].when = FOREVER;
    SYS(timerfd_settime, timer.fd, TFD_TIMER_ABSTIME, &(struct itimerspec){.it_value.tv_nsec = 1});
    while (SYS(ppoll, &timer, 1) == -EINTR) {
    }
    wake_for_descriptors(when);
    return true;
}

static Core *choose_next(void)
{
    for (;;) {
        size_t first = 0;
        Nanos earliest = FOREVER;
        for (size_t i = 0; i < cores.count; i++)
            if (cores.due[i] < earliest)
                earliest = cores.due[first = i];
        if (polls.called_at && earliest - polls.last >= POLL_PERIOD) {
            wake_for_descriptors(nanos_min(polls.called_at, earliest));
        } else if (!fire_timer(earliest)) {
            if (earliest == FOREVER)
                die("every kernel thread waits, and for nothing that the census knows of");
            cores.floor = nanos_max(cores.floor, earliest);
            return &cores.all[first];
        }
    }
}

static void give_turn(Core *core)
{
    bool is_other = core != running.core;
    running = (Running){core, cores.floor, cores.floor + TURN};
    atomic_store(&core->has_turn, true);
    if (is_other)
        SYS(futex, &core->has_turn, FUTEX_WAKE_PRIVATE, 1);
}

static void await_turn(Core *core)
{
    while (!atomic_exchange(&core->has_turn, false))
        SYS(futex, &core->has_turn, FUTEX_WAIT_PRIVATE, false, NULL);
}

static void go_on_at(Nanos when)
{
    Core *core = running.core;
    *due(core) = when;
    give_turn(choose_next());
    await_turn(core);
}

/* A handler must not run out of turn, so a core sends itself the signals that are meant for it. */
static bool take_signal(void)
{
    int signal = running.core->pending_signal;
    running.core->pending_signal = 0;
    if (signal)
        SYS(tgkill, process_id, running.core->tid, signal);
    return signal;
}

void core_pause(void)
{
    if (running.now >= running.turn_end)
        go_on_at(running.now);
    take_signal();
}

long core_wait(const void *word, const struct pollfd *fds, size_t fd_count, Nanos deadline)
{
    Core *core = running.core;
    if (take_signal())
        return -EINTR;
    core->word = word;
    core->fds = fds;
    core->fd_count = fd_count;
    core->is_waiting = true;
    core->waiting_since = running.now;
    if (fd_count)
        cores_note_call();
    go_on_at(nanos_max(deadline, running.now));
    bool is_woken = core->is_woken;
    core->waited += running.now - core->waiting_since;
    core->word = NULL;
    core->fd_count = 0;
    core->is_waiting = core->is_woken = false;
    return take_signal() ? -EINTR : is_woken ? 0 : -ETIMEDOUT;
}

void core_begin(Core *core)
{
    await_turn(core);
}

void core_end(void)
{
    core_cancel(running.core);
    give_turn(choose_next());
}
