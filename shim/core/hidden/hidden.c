#include "shim/core/hidden/hidden.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

#include "runtime/machine.h"
#include "runtime/netpoll.h"
#include "shim/base/pool.h"
#include "shim/base/signal_set.h"

/* The kernel's table grows to the highest number in use, and each fork copies it. So weft's start
 * just past what select can name, and move on once the program is half way there. */
enum {
    FIRST_BASE = 1024,
    GROWTH = 8,
    DUPLICATE_ROOM = 64,
    ROOM_BEYOND = 16384,
    HELPER_STACK = 4096
};
enum { HELPERS_KEPT = 128 };

typedef struct Duplicate {
    struct Duplicate *_Atomic next;
    int fd;
} Duplicate;

/* Complemented, so that zero means that there are none. */
PER_RUN _Atomic unsigned hidden_floor_complement;
PER_RUN _Atomic unsigned hidden_highest, hidden_watermark;

static PER_RUN struct {
    OwnFd fds[HIDDEN_POLLERS + MAX_POLLERS * POLLER_FDS_MAX];
    unsigned poller_fds;
    rlim_t base; /* Where they start. */
    Lock lock;
    Duplicate *_Atomic duplicates;
    Pool pool;
    /* Ids of helpers that weft has not reaped, in turn. */
    _Atomic int helpers[HELPERS_KEPT];
    unsigned helper_count;
    _Atomic rlim_t firm_limit; /* A hard limit that could not be raised. */
} hidden;

static unsigned count_fds(void)
{
    return HIDDEN_POLLERS + hidden.poller_fds;
}

OwnFd *hidden_fd(Hidden which)
{
    return &hidden.fds[which];
}

void bell_set(Nanos when)
{
    struct itimerspec setting = {.it_value = to_timespec(when)};
    OwnFd *own = hidden_fd(HIDDEN_BELL);
    int fd = own_fd_take(own);
    SYS(timerfd_settime, fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &setting, NULL);
    own_fd_drop(own, fd);
}

void bell_ring(void)
{
    bell_set(1);
}

void hidden_log(const Text *line)
{
    OwnFd *log = hidden_fd(HIDDEN_LOG);
    int fd = own_fd_take(log);
    if (fd >= 0)
        SYS(write, fd, line->chars, line->length);
    own_fd_drop(log, fd);
}

void hidden_lock(void)
{
    lock_take(&hidden.lock);
}

void hidden_unlock(void)
{
    lock_drop(&hidden.lock);
}

static struct rlimit read_limit(void)
{
    struct rlimit limit = {0};
    SYS(prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    return limit;
}

/* Past the soft limit descriptors cost the program nothing, so weft raises it, and the
 * hard limit too if need be and if it may. Returns the limit that is then in force. */
static struct rlimit raise_limit(struct rlimit limit, rlim_t room)
{
    struct rlimit raised = {limit.rlim_cur + room, limit.rlim_max};
    if (limit.rlim_max - limit.rlim_cur < 2UL * count_fds())
        raised.rlim_max = raised.rlim_cur;
    else if (raised.rlim_cur > raised.rlim_max)
        raised.rlim_cur = raised.rlim_max;
    return SYS(prlimit64, 0, RLIMIT_NOFILE, &raised, NULL) ? limit : raised;
}

static long note_copy(long copy)
{
    if (copy >= 0 && ~(unsigned)copy > hidden_floor_complement)
        hidden_floor_complement = ~(unsigned)copy;
    if (copy > (long)hidden_highest)
        hidden_highest = copy;
    return copy == -EINVAL ? -EMFILE : copy;
}

static bool is_firm(struct rlimit limit)
{
    return limit.rlim_cur == PEEK(hidden.firm_limit);
}

static void copy_in_helper(void *arg)
{
    long *fd = arg;
    struct rlimit limit = read_limit();
    if (raise_limit(limit, ROOM_BEYOND).rlim_cur == limit.rlim_cur &&
        limit.rlim_cur == limit.rlim_max)
        POKE(hidden.firm_limit, limit.rlim_max);
    fd[1] = SYS(fcntl, fd[0], F_DUPFD_CLOEXEC, limit.rlim_cur + 1);
    SYS(exit, 0);
}

/* With the lock held. While the limit is raised, other threads could open descriptors beyond it. So
 * a helper process, which shares the table but not the limit, makes the copy. A home makes none: it
 * may have a filter, or a new pid namespace whose first process that would be. */
static long copy_beyond(int fd, struct rlimit limit)
{
    static _Alignas(16) char stack[HELPER_STACK];
    G *g = m_running(m_current());
    if (is_firm(limit) || (g && home_of(g) == m_current()))
        return -EMFILE;
    long fds[2] = {fd, -EMFILE};
    SignalSet all = ALL_SIGNALS, mask = 0;
    SYS(rt_sigprocmask, SIG_SETMASK, &all, &mask, sizeof mask);
    _Atomic int *id = &hidden.helpers[hidden.helper_count++ % HELPERS_KEPT];
    long pid = arch_clone_thread(CLONE_VM | CLONE_VFORK | CLONE_FILES | CLONE_UNTRACED |
                                     CLONE_PARENT_SETTID,
                                 stack + sizeof stack, id, copy_in_helper, fds);
    if (pid > 0 && !SYS(waitid, P_PID, pid, NULL, WEXITED | __WCLONE, NULL))
        *id = 0;
    real_mask(SIG_SETMASK, mask);
    return note_copy(fds[1]);
}

bool hidden_claim_helper(int pid)
{
    for (size_t i = 0; i < HELPERS_KEPT && pid > 0; i++)
        if (hidden.helpers[i] == pid &&
            atomic_compare_exchange_strong(&hidden.helpers[i], &(int){pid}, 0))
            return true;
    return false;
}

/* Duplicates `fd` at or above `wanted` if it can, and else as high as it can. */
static long copy_at(int fd, long wanted)
{
    long copy = SYS(fcntl, fd, F_DUPFD_CLOEXEC, wanted);
    while ((copy == -EMFILE || copy == -EINVAL) && (wanted -= wanted / 8 + 1) > 2)
        copy = SYS(fcntl, fd, F_DUPFD_CLOEXEC, wanted);
    return note_copy(copy);
}

static long open_low(bool with_log)
{
    SignalSet watched = ~RESERVED_SIGNALS;
    long fd = 0;
    for (unsigned i = HIDDEN_POLLERS; i < count_fds() && fd >= 0; i += POLLER_FDS_MAX)
        fd = netpoll_open(&hidden.fds[i]);
    if (fd < 0 || (fd = SYS(signalfd4, -1, &watched, sizeof watched, SFD_CLOEXEC)) < 0)
        return fd;
    own_fd_init(hidden_fd(HIDDEN_SIGNALS), (int)fd);
    if ((fd = SYS(timerfd_create, CLOCK_REALTIME, TFD_CLOEXEC)) < 0)
        return fd;
    own_fd_init(hidden_fd(HIDDEN_BELL), (int)fd);
    if ((fd = SYS(openat, AT_FDCWD, "/proc/self/ns/pid", O_RDONLY | O_CLOEXEC)) < 0)
        return fd;
    own_fd_init(hidden_fd(HIDDEN_IDS), (int)fd);
    /* A program may close its stderr before it exits. */
    if (with_log && (fd = SYS(fcntl, 2, F_DUPFD_CLOEXEC, 0)) >= 0)
        own_fd_init(hidden_fd(HIDDEN_LOG), (int)fd);
    return 0;
}

static long move_high(long base)
{
    for (OwnFd *own = hidden.fds; own < hidden.fds + count_fds(); own++) {
        int low = own_fd_peek(own);
        if (low < 0)
            continue;
        long high = copy_at(low, base);
        if (high < 0)
            return high;
        own_fd_init(own, (int)high);
        SYS(close, low);
    }
    return 0;
}

/* The limit may be raised later, so even at the limit the last few numbers make them look again. */
static void set_base(rlim_t base, rlim_t limit)
{
    hidden.base = base;
    hidden_watermark = base + count_fds() < limit ? base / 2 : base - base / GROWTH;
}

long hidden_open_all(unsigned pollers, unsigned table_size, bool with_log)
{
    hidden.pool.is_inherited = true; /* A child closes the duplicates. */
    hidden.poller_fds = pollers * POLLER_FDS_MAX;
    rlim_t base = table_size > FIRST_BASE / 2 ? 2UL * table_size : FIRST_BASE;
    struct rlimit limit = read_limit();
    bool is_near = limit.rlim_cur < base + count_fds();
    struct rlimit raised = is_near ? raise_limit(limit, 2UL * count_fds()) : limit;
    long error = open_low(with_log);
    set_base(is_near ? raised.rlim_cur - count_fds() : base, raised.rlim_cur);
    if (!error)
        error = move_high((long)hidden.base);
    if (raised.rlim_cur != limit.rlim_cur)
        SYS(prlimit64, 0, RLIMIT_NOFILE, &limit, NULL);
    return error;
}

void hidden_close_all(void)
{
    for (OwnFd *own = hidden.fds; own < hidden.fds + count_fds(); own++)
        if (own_fd_peek(own) >= 0)
            SYS(close, own_fd_peek(own));
    for (Duplicate *duplicate = hidden.duplicates; duplicate; duplicate = duplicate->next)
        SYS(close, duplicate->fd);
}

/* With the lock held if there may be duplicates. Returns ~0U if there is none. */
static unsigned first_from(unsigned from, bool with_duplicates)
{
    unsigned first = ~0U;
    for (OwnFd *own = hidden.fds; own < hidden.fds + count_fds(); own++)
        if ((unsigned)own_fd_peek(own) >= from && (unsigned)own_fd_peek(own) < first)
            first = own_fd_peek(own);
    for (Duplicate *duplicate = with_duplicates ? hidden.duplicates : NULL; duplicate;
         duplicate = duplicate->next)
        if ((unsigned)duplicate->fd >= from && (unsigned)duplicate->fd < first)
            first = duplicate->fd;
    return first;
}

COLD bool hidden_look_up(int fd)
{
    if (!hidden.duplicates)
        return first_from(fd, false) == (unsigned)fd;
    hidden_lock();
    bool is_hidden = first_from(fd, true) == (unsigned)fd;
    hidden_unlock();
    return is_hidden;
}

unsigned hidden_next(unsigned from, unsigned end)
{
    if (LIKELY(end <= ~PEEK(hidden_floor_complement)))
        return ~0U;
    hidden_lock();
    unsigned first = first_from(from, true);
    hidden_unlock();
    return first < end ? first : ~0U;
}

unsigned hidden_next_in_limit(unsigned from)
{
    return hidden_next(from, (unsigned)nanos_min((long)read_limit().rlim_cur, INT32_MAX));
}

/* Just below the limit or the base if there is room, since going beyond takes far longer. */
static long copy_high(int fd)
{
    struct rlimit limit = read_limit();
    long top = (long)(limit.rlim_cur < hidden.base ? limit.rlim_cur : hidden.base);
    long wanted = top - nanos_min(DUPLICATE_ROOM, top / 4);
    long copy = note_copy(SYS(fcntl, fd, F_DUPFD_CLOEXEC, wanted));
    if (copy == -EMFILE)
        copy = copy_beyond(fd, limit);
    return copy == -EMFILE ? copy_at(fd, wanted) : copy;
}

int hidden_make_duplicate(int fd, bool must_be_beyond)
{
    Duplicate *duplicate = pool_take(&hidden.pool, sizeof *duplicate);
    if (!duplicate)
        return -1;
    hidden_lock();
    int copy = duplicate->fd =
        (int)(must_be_beyond ? copy_beyond(fd, read_limit()) : copy_high(fd));
    if (copy >= 0) {
        duplicate->next = hidden.duplicates;
        hidden.duplicates = duplicate;
    }
    hidden_unlock();
    if (copy < 0)
        pool_give(&hidden.pool, duplicate);
    return copy < 0 ? -1 : copy;
}

void hidden_release_duplicate(int fd, bool should_close)
{
    hidden_lock();
    Duplicate *_Atomic *link = &hidden.duplicates, *duplicate;
    while ((duplicate = *link) && duplicate->fd != fd)
        link = &duplicate->next;
    if (duplicate)
        *link = duplicate->next;
    if (duplicate && should_close)
        SYS(close, fd);
    hidden_unlock();
    if (duplicate)
        pool_give(&hidden.pool, duplicate);
}

bool hidden_has_duplicates(void)
{
    return hidden.duplicates;
}

static void hurry_users(void)
{
    netpoll_break();
    bell_ring();
}

static void move_to(long base)
{
    for (OwnFd *own = hidden.fds; own < hidden.fds + count_fds(); own++) {
        int old = own_fd_peek(own);
        long copy = old >= 0 && old < base ? SYS(fcntl, old, F_DUPFD_CLOEXEC, base) : -EBADF;
        if (note_copy(copy) >= 0) {
            own_fd_move(own, (int)copy, hurry_users);
            SYS(close, old);
        }
    }
    hidden_floor_complement = ~first_from(0, true);
}

COLD void hidden_move_on(int fd)
{
    hidden_lock();
    rlim_t limit = read_limit().rlim_cur;
    long base =
        nanos_min((long)hidden.base * GROWTH, nanos_min((long)limit, INT32_MAX) - count_fds());
    if ((unsigned)fd >= hidden_watermark && base > (long)hidden.base) {
        set_base(base, limit);
        move_to(base);
    }
    hidden_unlock();
}

void hidden_stay(void)
{
    hidden_lock();
    hidden_watermark = INT32_MAX;
    hidden_unlock();
}

static void leave_limit(void *unused)
{
    (void)unused;
    hidden_lock();
    struct rlimit limit = read_limit();
    for (OwnFd *own = hidden.fds; own < hidden.fds + count_fds(); own++) {
        int fd = own_fd_peek(own);
        if (fd < 0 || (rlim_t)fd >= limit.rlim_cur)
            continue;
        long copy = copy_beyond(fd, limit);
        if (copy < 0)
            break;
        own_fd_move(own, (int)copy, hurry_users);
        SYS(close, fd);
    }
    hidden_unlock();
}

/* Another thread may be the one that moves them. */
COLD bool hidden_leave_limit(void)
{
    struct rlimit limit = read_limit();
    unsigned lowest = first_from(0, false);
    if (lowest >= limit.rlim_cur || is_firm(limit))
        return false;
    sysmon_run(leave_limit, NULL);
    return first_from(0, false) != lowest;
}

long hidden_vacate(int fd)
{
    long copy = (rlim_t)fd < read_limit().rlim_cur ? 0 : -EBADF;
    hidden_lock();
    for (OwnFd *own = hidden.fds; own < hidden.fds + count_fds() && !copy; own++)
        if (own_fd_peek(own) == fd && (copy = copy_high(fd)) >= 0)
            own_fd_move(own, (int)copy, hurry_users);
    hidden_unlock();
    return copy < 0 ? copy : 0;
}

long hidden_close_range(unsigned first, unsigned last)
{
    long error = 0;
    hidden_lock();
    for (bool is_done = false; !is_done && !error;) {
        unsigned own = first_from(first, true);
        if (own > first)
            error = SYS(close_range, first, own <= last ? own - 1 : last, 0);
        is_done = own >= last;
        first = own + 1;
    }
    hidden_unlock();
    return error;
}
