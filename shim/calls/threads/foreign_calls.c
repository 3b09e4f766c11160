/* A Thread keeps its home from its first foreign call until it ends, so that all of its calls meet
 * one kernel thread, as they would without weft. */
#include "shim/calls/threads/foreign_calls.h"

#include "shim/base/report.h"
#include "shim/core/call/wait.h"
#include "shim/core/signal/state.h"
#include "shim/core/thread/m_local.h"

#define RETRY_PAUSE (10 * MILLISECOND)

typedef struct ForeignCalls {
    uint32_t depth;    /* How many its G is in. */
    bool is_home_kept; /* Whether they hold this home. */
} ForeignCalls;

DEFINE_PART(ForeignCalls, calls_in, MLocal, parts.foreign_calls)

static ForeignCalls *calls_on(M *m)
{
    return calls_in(m_local(m));
}

bool foreign_call_is_under_way(void)
{
    return calls_on(m_current())->depth;
}

static bool keep_home(Thread *thread)
{
    M *home = home_of(thread_g(thread));
    if (home && calls_on(home)->is_home_kept)
        return true;
    /* The leader routes the process's signals, and cannot while it runs its G. */
    if (thread == thread_first && !home_relieve_leader())
        return false;
    lock_take(&thread->lock);
    home = home_hold(thread_g(thread), HOME_CLEAN);
    lock_drop(&thread->lock);
    if (home)
        calls_on(home)->is_home_kept = true;
    return home;
}

long sys_foreign_enter(Call *call)
{
    static PER_RUN atomic_flag has_warned;
    while (!keep_home(call->thread)) {
        if (!atomic_flag_test_and_set(&has_warned))
            report_text("weft: a foreign call is waiting: no kernel thread can be made\n");
        if (thread_wait(call->thread, deadline_after(RETRY_PAUSE)) == -EINTR)
            return RESTART_ALWAYS;
    }
    home_pin(thread_g(call->thread));
    home_settle();
    calls_on(m_current())->depth++;
    return 0;
}

long sys_foreign_leave(Call *call)
{
    (void)call;
    /* There is none to end in a child that was forked during the call, and has activated anew. */
    if (foreign_call_is_under_way()) {
        calls_on(m_current())->depth--;
        home_unpin();
    }
    return 0;
}
