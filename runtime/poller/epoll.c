#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "runtime/poller/poller.h"
#include "runtime/sys.h"

enum { EPOLL, ALARM };

long poller_open(OwnFd poller[POLLER_FDS_MAX])
{
    long epoll = SYS(epoll_create1, EPOLL_CLOEXEC);
    if (epoll < 0)
        return epoll;
    own_fd_init(&poller[EPOLL], (int)epoll);
    long alarm = SYS(timerfd_create, CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (alarm < 0)
        return alarm;
    own_fd_init(&poller[ALARM], (int)alarm);
    /* Edge-triggered, so that it need never be read. */
    struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.ptr = NULL};
    return SYS(epoll_ctl, epoll, EPOLL_CTL_ADD, alarm, &event);
}

long poller_watch(OwnFd *poller, int fd, void *token, unsigned old, unsigned wanted)
{
    struct epoll_event event = {.events = EPOLLET, .data.ptr = token};
    if (wanted & POLLER_READ)
        event.events |= EPOLLIN | EPOLLPRI | EPOLLRDBAND | EPOLLRDHUP;
    if (wanted & POLLER_WRITE)
        event.events |= EPOLLOUT | EPOLLWRBAND;
    int operation = !old ? EPOLL_CTL_ADD : wanted ? EPOLL_CTL_MOD : EPOLL_CTL_DEL;
    int epoll = own_fd_take(&poller[EPOLL]);
    long error = SYS(epoll_ctl, epoll, operation, fd, &event);
    own_fd_drop(&poller[EPOLL], epoll);
    return error;
}

static unsigned translate(uint32_t events)
{
    if (events & (EPOLLERR | EPOLLHUP))
        return POLLER_READ | POLLER_WRITE | POLLER_UNUSUAL;
    return (events & EPOLLIN ? POLLER_READ : 0) |
           (events & (EPOLLOUT | EPOLLWRBAND) ? POLLER_WRITE : 0) |
           (events & (EPOLLPRI | EPOLLRDBAND | EPOLLRDHUP) ? POLLER_READ | POLLER_UNUSUAL : 0);
}

void poller_set_alarm(OwnFd *poller, Nanos when)
{
    struct itimerspec setting = {.it_value = to_timespec(nanos_max(1, when))}; /* 0 would disarm. */
    int alarm = own_fd_take(&poller[ALARM]);
    SYS(timerfd_settime, alarm, TFD_TIMER_ABSTIME, &setting, NULL);
    own_fd_drop(&poller[ALARM], alarm);
}

int poller_wait(OwnFd *poller, PollerEvent *events, int most, bool blocks)
{
    struct epoll_event raw[POLLER_BATCH];
    int epoll = own_fd_take(&poller[EPOLL]), count = 0;
    long got = SYS(epoll_pwait, epoll, raw, most, blocks ? -1 : 0);
    own_fd_drop(&poller[EPOLL], epoll);
    for (; count < got; count++)
        /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): the kernel filled it. */
        events[count] = (PollerEvent){raw[count].data.ptr, translate(raw[count].events)};
    return count;
}
