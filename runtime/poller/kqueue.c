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

/* The identifier of the user event, which shares no namespace with descriptors. */
enum { BREAKER = 0 };

/* kevent may refuse a long time limit, and the caller would spin. */
#define LONGEST_WAIT (SECOND * 60 * 60 * 24)

static OwnFd *queue;

/* With no room for events, kevent returns at once, takes none, and puts its error in errno. */
static long change(int ident, short filter, unsigned short flags, unsigned notes, void *token)
{
    struct kevent request;
    EV_SET(&request, ident, filter, flags, notes, 0, token);
    int fd = own_fd_take(queue);
    long error = kevent(fd, &request, 1, NULL, 0, NULL) < 0 ? -errno : 0;
    own_fd_drop(queue, fd);
    return error;
}

long poller_open(OwnFd fds[POLLER_FDS_MAX])
{
    int fd = kqueue();
    if (fd < 0)
        return -errno;
    own_fd_init(queue = &fds[0], fd);
    /* No forked child inherits a kqueue, so none can slip in before the flag is set. */
    if (fcntl(fd, F_SETFD, FD_CLOEXEC) < 0)
        return -errno;
    return change(BREAKER, EVFILT_USER, EV_ADD | EV_CLEAR, 0, NULL);
}

static long add_filter(int fd, short filter, void *token)
{
    long error = change(fd, filter, EV_ADD | EV_CLEAR, 0, token);
    /* libkqueue gives EFAULT whatever the cause. */
    return error == -EFAULT && fcntl(fd, F_GETFD) < 0 ? -errno : error;
}

static long add(int fd, unsigned directions, void *token)
{
    long error = directions & POLLER_READ ? add_filter(fd, EVFILT_READ, token) : 0;
    if (error || !(directions & POLLER_WRITE))
        return error;
    error = add_filter(fd, EVFILT_WRITE, token);
    if (error && directions & POLLER_READ)
        change(fd, EVFILT_READ, EV_DELETE, 0, NULL);
    return error;
}

static long drop(int fd, unsigned directions)
{
    long reading = directions & POLLER_READ ? change(fd, EVFILT_READ, EV_DELETE, 0, NULL) : 0;
    long writing = directions & POLLER_WRITE ? change(fd, EVFILT_WRITE, EV_DELETE, 0, NULL) : 0;
    return reading ? reading : writing;
}

long poller_watch(int fd, void *token, unsigned old, unsigned wanted)
{
    long error = drop(fd, old & ~wanted);
    return error ? error : add(fd, wanted & ~old, token);
}

/* A socket's error comes with EV_EOF. EV_ERROR only answers a change, and a wait makes none. */
static unsigned translate(const struct kevent *event)
{
    return (event->filter == EVFILT_READ ? POLLER_READ : POLLER_WRITE) |
           (event->flags & UNUSUAL_FLAGS ? POLLER_UNUSUAL : 0);
}

int poller_wait(PollerEvent *events, int most, Nanos timeout)
{
    struct kevent raw[POLLER_BATCH];
    struct timespec span = to_timespec(nanos_min(timeout, LONGEST_WAIT));
    int fd = own_fd_take(queue), count = 0;
    int got = kevent(fd, NULL, 0, raw, most, timeout == FOREVER ? NULL : &span);
    own_fd_drop(queue, fd);
    for (int i = 0; i < got; i++) {
        if (raw[i].filter != EVFILT_USER)
            events[count++] = (PollerEvent){raw[i].udata, translate(&raw[i])};
        else if (!timeout)
            poller_break(); /* Taking it cleared it, and it is meant for a wait that blocks. */
    }
    return count;
}

void poller_break(void)
{
    change(BREAKER, EVFILT_USER, 0, NOTE_TRIGGER, NULL);
}
