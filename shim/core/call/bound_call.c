#include "shim/core/call/bound_call.h"

#include "shim/core/call/real.h"
#include "shim/core/thread/binding.h"

long bind_for_call(Call *call, unsigned reason)
{
    Thread *thread = call->thread;
    unsigned added = reason & ~thread_bound(thread); /* Before the pins. */
    if (added && bind_by_id(PEEK(thread->tid), reason) < 0)
        return -EAGAIN;
    home_settle();
    long result = real_call(call);
    if (added && is_error(result))
        bind_undo(thread, added);
    return result;
}

long bind_call_at_home(Call *call)
{
    if (!home_of(g_current()))
        return real_call(call);
    if (call->thread == thread_first && call->kind == CALL_BLOCKS)
        home_relieve_leader();
    home_enter();
    long result = real_call(call);
    home_unpin();
    return result;
}

long sys_binding(Call *call)
{
    return bind_for_call(call, BOUND_STATE);
}

long sys_binding_privately(Call *call)
{
    return bind_for_call(call, BOUND_PRIVATE);
}
