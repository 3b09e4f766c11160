/* The library's system calls, on the made-up machine. Those that tell the time, wait or wake are
 * answered here. The rest go to the real kernel, at a fixed price. */
#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/timerfd.h>

#include "scripts/census/c/intercept.h"
#include "scripts/census/c/tally.h"

enum { CLOCK_TIME = 25, CALL_TIME = 400, WAKE_TIME = 1500, SEND_TIME = 2500 };

/* The kernel wakes some words by itself, so a wait for a shared one looks again after this. */
#define SHARED_WAIT (50 * MICROSECOND)

static long real(long number, const long arg[6])
{
    return arch_syscall(number, arg[0], arg[1], arg[2], arg[3], arg[4], arg[5]);
}

/* Every clock of the wall shows the same time. */
static long tell_time(clockid_t clock, struct timespec *time)
{
    enum { ID_SHIFT = 3 };
    Core *core = clock < 0 ? core_of_thread(~(clock >> ID_SHIFT)) : running.core;
    bool is_cpu_time = clock < 0 || clock == CLOCK_THREAD_CPUTIME_ID;
    running.now += is_cpu_time ? CALL_TIME : CLOCK_TIME;
    if (!core)
        return -EINVAL;
    *time = to_timespec(is_cpu_time ? core_cpu_time(core) : running.now);
    return 0;
}

static Nanos deadline_of(long timespec, bool is_absolute)
{
    Nanos time = timespec ? from_timespec(*(struct timespec *)timespec) : FOREVER;
    return is_absolute || time == FOREVER ? time : running.now + time;
}

static Nanos deadline_in_ms(int milliseconds)
{
    return milliseconds < 0 ? FOREVER : running.now + milliseconds * MILLISECOND;
}

static long idle(const void *word, const struct pollfd *fds, size_t fd_count, Nanos deadline)
{
    tally_sleep();
    return core_wait(word, fds, fd_count, deadline);
}

static long futex(const long arg[6])
{
    const uint32_t *word = (uint32_t *)arg[0];
    int command = (int)arg[1] & FUTEX_CMD_MASK;
    if (command == FUTEX_WAKE) {
        long count = cores_wake(word, (int)arg[2]);
        running.now += count * WAKE_TIME;
        return count;
    }
    INVARIANT(command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET);
    if (*word != (uint32_t)arg[2])
        return -EAGAIN;
    if (arg[1] & FUTEX_PRIVATE_FLAG)
        return idle(word, NULL, 0, deadline_of(arg[3], command == FUTEX_WAIT_BITSET));
    return idle(word, NULL, 0, running.now + SHARED_WAIT) == -EINTR ? -EINTR : 0;
}

/* Makes a call that does not wait, again and again until it finds something. */
static long poll_until(long number, const long arg[6], const struct pollfd *fds, size_t fd_count,
                       Nanos deadline)
{
    for (;;) {
        long result = real(number, arg);
        if ((result && result != -EAGAIN) || running.now >= deadline ||
            (!result && number == SYS_recvfrom))
            return result;
        if (idle(NULL, fds, fd_count, deadline) == -EINTR)
            return -EINTR;
    }
}

static long wait_for_input(long number, const long arg[6], long flags, Nanos deadline)
{
    const long at_once[6] = {arg[0], arg[1], arg[2], flags, arg[4], arg[5]};
    const struct pollfd input = {.fd = (int)arg[0], .events = POLLIN};
    return poll_until(number, at_once, &input, 1, deadline);
}

static long wait_for_any(const long arg[6], Nanos deadline)
{
    struct timespec none = {0};
    const long at_once[6] = {arg[0], arg[1], (long)&none};
    return poll_until(SYS_ppoll, at_once, (struct pollfd *)arg[0], arg[1], deadline);
}

static long set_timer(const long arg[6])
{
    const struct timespec *time = &((struct itimerspec *)arg[2])->it_value;
    if (arg[1] & TFD_TIMER_CANCEL_ON_SET)
        return real(SYS_timerfd_settime, arg);
    cores_set_timer((int)arg[0], from_timespec(*time)
                                     ? deadline_of((long)time, arg[1] & TFD_TIMER_ABSTIME)
                                     : FOREVER);
    return SYS(timerfd_settime, arg[0], 0, &(struct itimerspec){0}, arg[3]);
}

static long tell_affinity(size_t size, unsigned char *mask)
{
    for (size_t i = 0; i < size; i++)
        mask[i] = (1 << nanos_max(0, nanos_min(tally.processors - (Nanos)i * 8, 8))) - 1;
    return (long)size;
}

static long send_signal(const long arg[6])
{
    Core *core = core_of_thread((int)arg[1]);
    if (!core || !arg[2])
        return real(SYS_tgkill, arg);
    running.now += WAKE_TIME;
    core_signal(core, (int)arg[2]);
    return 0;
}

static long pass_on(long number, const long arg[6])
{
    long result = real(number, arg);
    running.now += number == SYS_sendto ? SEND_TIME : 0;
    if (number == SYS_mmap && !is_error(result))
        tally_mapping(result, arg[1]);
    cores_note_call();
    return result;
}

static long answer(long number, const long arg[6])
{
    running.now += CALL_TIME;
    switch (number) {
    case SYS_futex:
        return futex(arg);
    case SYS_clock_nanosleep:
        return idle(NULL, NULL, 0, deadline_of(arg[2], arg[1] & TIMER_ABSTIME)) == -EINTR ? -EINTR
                                                                                          : 0;
    case SYS_epoll_pwait:
        return wait_for_input(number, arg, 0, deadline_in_ms((int)arg[3]));
    case SYS_epoll_pwait2:
        return wait_for_input(SYS_epoll_pwait, arg, 0, deadline_of(arg[3], false));
    case SYS_recvfrom:
        return wait_for_input(number, arg, arg[3] | MSG_DONTWAIT,
                              arg[3] & MSG_DONTWAIT ? 0 : FOREVER);
#ifdef SYS_poll
    case SYS_poll:
        return wait_for_any(arg, deadline_in_ms((int)arg[2]));
#endif
    case SYS_ppoll:
        return wait_for_any(arg, deadline_of(arg[2], false));
    case SYS_timerfd_settime:
        return set_timer(arg);
    case SYS_sched_getaffinity:
        return tell_affinity(arg[1], (unsigned char *)arg[2]);
    case SYS_tgkill:
        return send_signal(arg);
    case SYS_exit:
        core_end();
        return real(number, arg);
    default:
        return pass_on(number, arg);
    }
}

static bool is_epoll_wait(long number)
{
    return number == SYS_epoll_pwait || number == SYS_epoll_pwait2;
}

static void note_object(long number, const long arg[6], uint32_t code)
{
    if (number == SYS_epoll_ctl || is_epoll_wait(number))
        tally_object(EPOLL, (int)arg[0], code);
    else if (number == SYS_timerfd_settime)
        tally_object(TIMERFD, (int)arg[0], code);
    else if (number == SYS_read || number == SYS_write)
        tally_object(DESCRIPTOR, (int)arg[0], code);
    else if (number == SYS_futex)
        tally_object(FUTEX, arg[0], code);
    else if (number == SYS_mmap || number == SYS_munmap || number == SYS_mprotect ||
             number == SYS_madvise)
        tally_object(ADDRESS_SPACE, 0, code);
}

/* The kernel put each event on the instance's list, on whichever core the event came about. */
static void note_events(int epoll, long count, uint32_t code)
{
    for (long i = 0; i < count && tally.follows_writes; i++) {
        Write write = {object_address(EPOLL, epoll), code, MAX_CORES + 1 + i, false};
        lines_write(write, running.now);
    }
}

static bool is_socket(long fd)
{
    struct stat status = {0};
    return !real(SYS_fstat, (const long[6]){fd, (long)&status}) && S_ISSOCK(status.st_mode);
}

/* A core keeps its turn while it holds a Lock, or others would wait far longer than it holds it. */
static long call(long number, const long arg[6], uint32_t code)
{
    if (!running.core)
        return real(number, arg);
    const long as_receipt[6] = {arg[0], arg[1], arg[2]};
    if (number == SYS_read && is_socket(arg[0])) {
        number = SYS_recvfrom;
        arg = as_receipt;
    }
    if (tally.follows_writes)
        lines_settle(cores_floor());
    note_object(number, arg, code);
    long result = number == SYS_clock_gettime
                      ? tell_time((clockid_t)arg[0], (struct timespec *)arg[1])
                      : answer(number, arg);
    if (is_epoll_wait(number))
        note_events((int)arg[0], result, code);
    if (!running.core->locks_held)
        core_pause();
    return result;
}

long census_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    return call(number, (const long[6]){a, b, c, d, e, f}, CALLER);
}

/* This leaves the table of abortable calls empty, but the library still needs its bounds. */
__asm__(".pushsection weft_abortable, \"a\"\n.popsection");

long census_syscall_unless(long number, const long args[6], const _Atomic uint32_t *flag,
                           uint32_t bits)
{
    return *flag & bits ? ARCH_NOT_STARTED : call(number, args, CALLER);
}

/* Without the vDSO, every reading of the clock comes here. */
void __wrap_clock_use(int (*gettime)(clockid_t, struct timespec *))
{
    (void)gettime;
}

long __real_arch_clone_thread(unsigned long flags, void *top, _Atomic int *tid,
                              void (*entry)(void *), void *arg);

static void begin_thread(void *arg)
{
    Core *core = arg;
    core_begin(core);
    core->entry(core->m);
}

long __wrap_arch_clone_thread(unsigned long flags, void *top, _Atomic int *tid,
                              void (*entry)(void *), void *m)
{
    Core *core = core_add(m);
    core->entry = entry;
    long result = __real_arch_clone_thread(flags, top, tid, begin_thread, core);
    if (result < 0)
        core_cancel(core);
    else
        core->tid = (int)result;
    return result;
}
