/* Watching an epoll descriptor nests it in weft's own, which can show in two ways. Some files under
 * /proc report a change only to the first who asks. And the kernel limits the paths from one file
 * through nested epolls. When either may matter, weft stops watching any. */
#include "shim/calls/io/epolls.h"

#include <linux/magic.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "shim/core/call/real.h"
#include "shim/core/files/files.h"
#include "shim/core/thread/binding.h"

static PER_RUN _Atomic bool are_off_limits;

static bool is_under_proc(int fd)
{
    struct statfs system = {0};
    struct stat status = {0};
    return !SYS(fstatfs, fd, &system) && system.f_type == PROC_SUPER_MAGIC &&
           !SYS(fstat, fd, &status) && S_ISREG(status.st_mode);
}

void epolls_init(unsigned table_size)
{
    for (unsigned fd = 0; fd < table_size && !are_off_limits; fd++)
        are_off_limits = is_under_proc((int)fd);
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

long sys_epoll_create(Call *call)
{
    long fd = real_call(call);
    files_set_kind((int)fd, FILE_EPOLL, 0);
    return fd;
}

long sys_epoll_ctl(Call *call)
{
    if ((int)call->arg[1] != EPOLL_CTL_ADD || are_off_limits)
        return real_call(call);
    FileKind kind = files_peek_kind((int)call->arg[2]);
    if ((!kind || kind == FILE_PLAIN) && !(thread_bound(call->thread) & BOUND_FILTER) &&
        is_under_proc((int)call->arg[2]))
        retreat(NULL);
    long result = real_call(call);
    if ((result != -EINVAL && result != -ELOOP) || are_off_limits)
        return result;
    run_unfiltered(retreat, NULL);
    if ((result = real_call(call)))
        are_off_limits = false; /* It was the program's own mistake. */
    return result;
}
