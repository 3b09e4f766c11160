#include "shim/thread/identity.h"

#include <linux/capability.h>
#include <string.h>

#include "runtime/sysmon.h"
#include "shim/foreign/visit.h"
#include "shim/thread/credentials.h"
#include "shim/thread/ids.h"

int identity_stand_in(int tid)
{
    Thread *thread = tid >= THREAD_ID_MIN ? thread_lock_by_id(tid) : NULL;
    if (!thread)
        return tid;
    M *m = PEEK(thread->bound) ? PEEK(thread->g.home) : sysmon_m();
    tid = PEEK(m->tid);
    lock_drop(&thread->lock);
    return tid;
}

bool identity_is_live_g(int tid)
{
    return identity_stand_in(tid) != tid;
}

long identity_set_name(int tid, const char *name, size_t size)
{
    char copy[sizeof((Thread *)0)->name] = {0};
    for (size_t i = 0; i < size && i < sizeof copy - 1 && (!i || copy[i - 1]); i++)
        if (COPY_IN(copy[i], name + i))
            return -EFAULT;
    Thread *thread = thread_lock_by_id(tid);
    if (!thread)
        return -ESRCH;
    memcpy(thread->name, copy, sizeof copy);
    lock_drop(&thread->lock);
    return 0;
}

long sys_gettid(Call *call)
{
    return visit_is_under_way() ? PEEK(m_current()->tid) : PEEK(call->thread->tid);
}

long sys_about_thread(Call *call)
{
    call->arg[0] = identity_stand_in((int)call->arg[0]);
    return real_call(call);
}

static long with_capability_header(Call *call, Handler *handler)
{
    struct __user_cap_header_struct header;
    long address = call->arg[0];
    if (COPY_IN(header, address) || (header.pid < THREAD_ID_MIN && header.pid != sched.pid))
        return handler(call);
    header.pid = header.pid == PEEK(call->thread->tid) ? 0 : identity_stand_in(header.pid);
    call->arg[0] = (long)&header;
    long result = handler(call);
    return result == -EINVAL && COPY_OUT(address, header.version) ? -EFAULT : result;
}

long sys_capget(Call *call)
{
    return with_capability_header(call, real_call);
}

long sys_capset(Call *call)
{
    return with_capability_header(call, sys_set_own_credentials);
}
