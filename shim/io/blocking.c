#include "shim/io/blocking.h"

#include <poll.h>

#include "shim/signal/lend.h"
#include "shim/thread/wait.h"

/* A last attempt follows a time-out or a signal, since what came first may not have been seen. */
static long wait_and_attempt(Blocking *blocking, PollWait *wait, Nanos patience)
{
    Thread *thread = blocking->call->thread;
    Deadline deadline = deadline_after(patience);
    long result = -EAGAIN, error = 0;
    while (result == -EAGAIN && !error) {
        bool is_bound = false;
        while (!netpoll_has_fired(wait) && !(error = thread_wait(thread, deadline)) &&
               !(is_bound = PEEK(thread->bound)) && !lend_is_wanted(thread)) {
        }
        blocking->edges = netpoll_edges(&blocking->file->poll);
        int fd = netpoll_begin_try(wait);
        result = blocking->attempt(blocking, fd, is_bound);
        netpoll_end_try(wait);
        if (UNLIKELY(is_bound))
            return result;
    }
    if (result != -EAGAIN || error == -ETIMEDOUT)
        return result;
    return patience == FOREVER ? RESTART_IF_ALLOWED : -EINTR;
}

long blocking_run(Blocking *blocking)
{
    File *file = blocking->file;
    int fd = file->poll.fd;
    uint32_t generation = file->generation;
    long result = blocking->skips_first ? -EAGAIN : blocking->attempt(blocking, fd, false);
    if (result != -EAGAIN)
        return result;
    Nanos patience = files_patience(blocking->call->thread, file, blocking->direction);
    if (!patience)
        return blocking->skips_first ? blocking->attempt(blocking, fd, false) : -EAGAIN;
    PollWait wait = {.events = blocking->direction, .is_exclusive = blocking->is_exclusive};
    if (UNLIKELY(!files_join(file, &wait, generation, blocking->edges)))
        return blocking->attempt(blocking, fd, true);
    result = wait_and_attempt(blocking, &wait, patience);
    files_leave(&wait);
    return result;
}

long blocking_poll(Thread *thread, int fd, short events)
{
    struct pollfd entry = {fd, events, 0};
    return fd < 0 || TRY(thread, poll, (long)&entry, 1, 0) < 0 ? POLLNVAL : entry.revents;
}
