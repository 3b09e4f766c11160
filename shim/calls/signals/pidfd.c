#include "shim/calls/signals/pidfd.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include "shim/core/call/real.h"
#include "shim/core/signal/proxy.h"
#include "shim/core/thread/binding.h"
#include "shim/core/thread/ids.h"

/* Newer than some systems' headers. */
enum { PIDFD_OF_THREAD = O_EXCL, SCOPE_THREAD = 1, OWN_THREAD = -10000, OWN_LEADER = -10001 };

typedef struct PidfdInfo {
    uint64_t mask, cgroup;
    uint32_t tid, rest[11];
} PidfdInfo;

typedef struct Query {
    int fd, scope, tid;
} Query;

/* Before Linux 6.13 this finds nothing, and the signal goes by way of the proxy. */
static void ask_kernel(void *arg)
{
    Query *query = arg;
    PidfdInfo info = {0};
    if ((query->scope || SYS(fcntl, query->fd, F_GETFL) & PIDFD_OF_THREAD) &&
        !SYS(ioctl, query->fd, _IOWR(0xff, 11, PidfdInfo), &info))
        query->tid = (int)info.tid;
}

int pidfd_target(const Call *call)
{
    Query query = {.fd = (int)call->arg[0], .scope = (int)call->arg[3]};
    if (is_sealed() || (query.scope && query.scope != SCOPE_THREAD))
        return 0;
    if (query.fd == OWN_THREAD)
        return call->thread->id;
    if (query.fd == OWN_LEADER)
        return query.scope ? process_id : 0;
    run_unfiltered(ask_kernel, &query);
    int tid = query.tid ? proxy_principal(query.tid) : 0;
    return tid == process_id || tid >= THREAD_ID_MIN ? tid : 0;
}

long sys_pidfd_open(Call *call)
{
    int tid = (int)call->arg[0];
    if (tid < THREAD_ID_MIN)
        return real_call(call);
    long id = call->arg[1] & PIDFD_OF_THREAD ? proxy_of(tid) : thread_stand_in(tid);
    if (id < 0)
        return id == -EAGAIN ? -ENOMEM : id;
    call->arg[0] = id;
    return real_call(call);
}
