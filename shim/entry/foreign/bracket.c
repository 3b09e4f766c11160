#include "shim/entry/foreign/bracket.h"

#include <unistd.h>

#include "shim/core/call/call.h"

/* Calls under way that began before activation. They are on the leader, the first G's home. */
static _Atomic unsigned early_calls;

static void ask_gate(long number)
{
    int saved_errno = errno;
    syscall(number);
    errno = saved_errno;
}

bool foreign_call_begin(void)
{
    bool is_early = !thread_if_active();
    if (is_early)
        early_calls++;
    else
        ask_gate(CALL_FOREIGN_ENTER);
    return is_early;
}

void foreign_call_end(bool began_early)
{
    if (thread_if_active())
        ask_gate(CALL_FOREIGN_LEAVE);
    else if (began_early && early_calls) /* A child forked during the call may have counted none. */
        early_calls--;
}

void foreign_call_resume_early(void)
{
    for (unsigned calls = atomic_exchange(&early_calls, 0); calls; calls--)
        ask_gate(CALL_FOREIGN_ENTER);
}
