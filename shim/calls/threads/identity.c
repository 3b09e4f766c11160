#include "shim/calls/threads/identity.h"

#include <linux/capability.h>
#include <string.h>

#include "shim/base/user_memory.h"
#include "shim/calls/threads/credentials.h"
#include "shim/calls/threads/foreign_calls.h"
#include "shim/core/call/real.h"
#include "shim/core/thread/binding.h"
#include "shim/core/thread/ids.h"

long sys_gettid(Call *call)
{
    return foreign_call_is_under_way() ? m_tid(m_current()) : PEEK(call->thread->tid);
}

long sys_getpid(Call *call)
{
    (void)call;
    return process_id;
}

long sys_about_thread(Call *call)
{
    call->arg[0] = thread_stand_in((int)call->arg[0]);
    return real_call(call);
}

static long with_capability_header(Call *call, Handler *handler)
{
    struct __user_cap_header_struct header;
    long address = call->arg[0];
    if (COPY_IN(header, address) || (header.pid < THREAD_ID_MIN && header.pid != process_id))
        return handler(call);
    header.pid = header.pid == PEEK(call->thread->tid) ? 0 : thread_stand_in(header.pid);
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
