/* Watching an epoll descriptor nests it in weft's own, which can show in three ways. Some files
 * report a change only to the first who asks. EPOLLEXCLUSIVE stops at the first epoll that has a
 * thread waiting in the kernel, and so would wake all. And the kernel limits the paths from one
 * file through nested epolls. When any of these may matter, weft stops watching any. */
#include "shim/calls/io/epolls.h"

#include <sys/epoll.h>

#include "shim/base/user_memory.h"
#include "shim/calls/io/files_kind.h"
#include "shim/core/call/real.h"
#include "shim/core/thread/binding.h"

static PER_RUN _Atomic bool are_off_limits;

void epolls_keep_away(void)
{
    are_off_limits = true;
}

bool epolls_are_off_limits(void)
{
    return are_off_limits;
}

static void retreat(void *unused)
{
    (void)unused;
    are_off_limits = true;
    for (File *file = files_next_known(0); file; file = files_next_known(file->poll.fd + 1)) {
        lock_take(&file->poll.lock);
        if (PEEK(file->kind) == FILE_EPOLL)
            netpoll_forsake(&file->poll);
        lock_drop(&file->poll.lock);
    }
}

void epolls_retreat(void)
{
    if (!are_off_limits)
        run_unfiltered(retreat, NULL);
}

long sys_epoll_create(Call *call)
{
    long fd = real_call(call);
    files_set_kind((int)fd, FILE_EPOLL);
    return fd;
}

long sys_epoll_ctl(Call *call)
{
    if ((int)call->arg[1] != EPOLL_CTL_ADD || are_off_limits)
        return real_call(call);
    FileKind kind = files_peek_kind((int)call->arg[2]);
    uint32_t events;
    if ((!COPY_IN(events, call->arg[3]) && events & EPOLLEXCLUSIVE) ||
        ((!kind || kind == FILE_PLAIN || kind == FILE_OPENED) &&
         !(thread_bound(call->thread) & BOUND_FILTER) && files_reports_once((int)call->arg[2])))
        run_unfiltered(retreat, NULL);
    long result = real_call(call);
    if ((result != -EINVAL && result != -ELOOP) || are_off_limits)
        return result;
    run_unfiltered(retreat, NULL);
    if ((result = real_call(call)))
        are_off_limits = false; /* It was the program's own mistake. */
    return result;
}
