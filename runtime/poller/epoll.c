#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "runtime/poller/poller.h"
#include "runtime/sys.h"

static PER_RUN struct {
    OwnFd *epoll, *breaker;
} poller;

long poller_open(OwnFd fds[POLLER_FDS_MAX])
{
    long epoll = SYS(epoll_create1, EPOLL_CLOEXEC);
    if (epoll < 0)
        return epoll;
    own_fd_init(poller.epoll = &fds[0], (int)epoll);
    long breaker = SYS(eventfd2, 0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (breaker < 0)
        return breaker;
    own_fd_init(poller.breaker = &fds[1], (int)breaker);
    /* Level-triggered, so that a wait that does not block cannot use up a break. */
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = NULL};
    long error = SYS(epoll_ctl, epoll, EPOLL_CTL_ADD, breaker, &event);
    /* A container's seccomp filter may be older than this call. */
    return error ? error : SYS(epoll_pwait2, epoll, &event, 1, &(struct timespec){0});
}

long poller_watch(int fd, void *token, unsigned old, unsigned wanted)
{
    struct epoll_event event = {.events = EPOLLET, .data.ptr = token};
    if (wanted & POLLER_READ)
        event.events |= EPOLLIN | EPOLLPRI | EPOLLRDBAND | EPOLLRDHUP;
    if (wanted & POLLER_WRITE)
        event.events |= EPOLLOUT | EPOLLWRBAND;
    int operation = !old ? EPOLL_CTL_ADD : wanted ? EPOLL_CTL_MOD : EPOLL_CTL_DEL;
    int epoll = own_fd_take(poller.epoll);
    long error = SYS(epoll_ctl, epoll, operation, fd, &event);
    own_fd_drop(poller.epoll, epoll);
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

static void use_breaker(long number)
{
    uint64_t count = 1;
    int breaker = own_fd_take(poller.breaker);
    arch_syscall(number, breaker, (long)&count, sizeof count, 0, 0, 0);
    own_fd_drop(poller.breaker, breaker);
}

int poller_wait(PollerEvent *events, int most, Nanos timeout)
{
    struct epoll_event raw[POLLER_BATCH];
    struct timespec span = to_timespec(timeout);
    int epoll = own_fd_take(poller.epoll), count = 0;
    long got = SYS(epoll_pwait2, epoll, raw, most, timeout == FOREVER ? NULL : &span);
    own_fd_drop(poller.epoll, epoll);
    for (long i = 0; i < got; i++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Branch): the kernel filled it. */
        if (raw[i].data.ptr)
            events[count++] = (PollerEvent){raw[i].data.ptr, translate(raw[i].events)};
        else if (timeout)
            use_breaker(SYS_read);
    }
    return count;
}

void poller_break(void)
{
    use_breaker(SYS_write);
}
