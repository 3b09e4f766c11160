#include "shim/calls/io/owner.h"

#include <fcntl.h>

#include "shim/base/user_memory.h"
#include "shim/core/call/real.h"
#include "shim/core/signal/proxy.h"
#include "shim/core/thread/binding.h"
#include "shim/core/thread/ids.h"

/* Under any other type, a thread's id stands for its process. */
static long translate(int type, int id)
{
    if (type != F_OWNER_TID)
        return thread_is_live_g(id) ? process_id : id;
    long proxy = id >= THREAD_ID_MIN || id == process_id ? proxy_of(id) : -ESRCH;
    return proxy == -ESRCH ? id : proxy;
}

long owner_set(Call *call)
{
    struct f_owner_ex owner;
    if ((int)call->arg[1] == F_SETOWN) {
        call->arg[2] = translate(F_OWNER_PID, (int)call->arg[2]);
    } else if (!COPY_IN(owner, call->arg[2]) && owner.pid > 0) {
        if ((owner.pid = (int)translate((int)owner.type, owner.pid)) < 0)
            return -ENOMEM;
        call->arg[2] = (long)&owner;
    }
    return real_call(call);
}

long owner_get(Call *call)
{
    struct f_owner_ex owner;
    long result = real_call(call);
    if ((int)call->arg[1] == F_GETOWN)
        return result > 0 ? proxy_principal((int)result) : result;
    if (result || COPY_IN(owner, call->arg[2]) || owner.type != F_OWNER_TID)
        return result;
    owner.pid = proxy_principal(owner.pid);
    return COPY_OUT(call->arg[2], owner);
}
