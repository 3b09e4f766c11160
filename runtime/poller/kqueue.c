/* Goes through libc, and so changes errno: macOS has no other stable way to its kernel, and
 * libkqueue is a library. */
#include <errno.h>
#include <fcntl.h>
#include <sys/types.h>

#include <sys/event.h>

#include "runtime/poller/poller.h"

/* Only Apple's kqueue tells of urgent data, on an event that other data has raised. */
#ifdef EV_OOBAND
enum { UNUSUAL_FLAGS = EV_EOF | EV_OOBAND };
#else
enum { UNUSUAL_FLAGS = EV_EOF };
#endif

/* The identifier of the timer, which shares no namespace with descriptors. */
enum { ALARM = 0 };

/* With no room for events, kevent returns at once, takes none, and puts its error in errno. */
static long change(OwnFd *poller, int ident, short filter, unsigned short flags, Nanos span,
                   void *token)
{
    struct kevent request;
    EV_SET(&request, ident, filter, flags, filter == EVFILT_TIMER ? NOTE_NSECONDS : 0, span, token);
    int fd = own_fd_take(poller);
    long error = kevent(fd, &request, 1, NULL, 0, NULL) < 0 ? -errno : 0;
    own_fd_drop(poller, fd);
    return error;
}

long poller_open(OwnFd poller[POLLER_FDS_MAX])
{
    int fd = kqueue();
    if (fd < 0)
        return -errno;
    own_fd_init(poller, fd);
    /* No forked child inherits a kqueue, so none can slip in before the flag is set. */
    return fcntl(fd, F_SETFD, FD_CLOEXEC) < 0 ? -errno : 0;
}

static long add_filter(OwnFd *poller, int fd, short filter, void *token)
{
    long error = change(poller, fd, filter, EV_ADD | EV_CLEAR, 0, token);
    /* libkqueue gives EFAULT whatever the cause. */
    return error == -EFAULT && fcntl(fd, F_GETFD) < 0 ? -errno : error;
}

static long add(OwnFd *poller, int fd, unsigned directions, void *token)
{
    long error = directions & POLLER_READ ? add_filter(poller, fd, EVFILT_READ, token) : 0;
    if (error || !(directions & POLLER_WRITE))
        return error;
    error = add_filter(poller, fd, EVFILT_WRITE, token);
    if (error && directions & POLLER_READ)
        change(poller, fd, EVFILT_READ, EV_DELETE, 0, NULL);
    return error;
}

static long drop(OwnFd *poller, int fd, unsigned directions)
{
    long reading =
        directions & POLLER_READ ? change(poller, fd, EVFILT_READ, EV_DELETE, 0, NULL) : 0;
    long writing =
        directions & POLLER_WRITE ? change(poller, fd, EVFILT_WRITE, EV_DELETE, 0, NULL) : 0;
    return reading ? reading : writing;
}

long poller_watch(OwnFd *poller, int fd, void *token, unsigned old, unsigned wanted)
{
    long error = drop(poller, fd, old & ~wanted);
    return error ? error : add(poller, fd, wanted & ~old, token);
}

/* A socket's error comes with EV_EOF. EV_ERROR only answers a change, and a wait makes none. */
static unsigned translate(const struct kevent *event)
{
    return (event->filter == EVFILT_READ ? POLLER_READ : POLLER_WRITE) |
           (event->flags & UNUSUAL_FLAGS ? POLLER_UNUSUAL : 0);
}

/* An absolute time would be on the realtime clock. */
void poller_set_alarm(OwnFd *poller, Nanos when)
{
    change(poller, ALARM, EVFILT_TIMER, EV_DELETE, 0, NULL);
    change(poller, ALARM, EVFILT_TIMER, EV_ADD | EV_ONESHOT, nanos_max(1, when - clock_now()),
           NULL);
}

int poller_wait(OwnFd *poller, PollerEvent *events, int most, bool blocks)
{
    struct kevent raw[POLLER_BATCH];
    int fd = own_fd_take(poller), count = 0;
    int got = kevent(fd, NULL, 0, raw, most, blocks ? NULL : &(struct timespec){0});
    own_fd_drop(poller, fd);
    for (; count < got; count++)
        events[count] = (PollerEvent){raw[count].udata, translate(&raw[count])};
    return count;
}
