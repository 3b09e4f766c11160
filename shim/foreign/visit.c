/* A Thread keeps its home from its first foreign call until it ends, so that all of its calls meet
 * one kernel thread, as they would without weft. */
#include "shim/foreign/visit.h"

#include <unistd.h>

#include "runtime/home.h"
#include "shim/gate/annex.h"
#include "shim/gate/table.h"
#include "shim/signal/service.h"
#include "shim/start/report.h"
#include "shim/thread/wait.h"

#define RETRY_PAUSE (10 * MILLISECOND)

/* Calls under way that began before activation. They are on the leader, the first G's home. */
static _Atomic unsigned early_calls;

static void ask_gate(long number)
{
    int saved_errno = errno;
    syscall(number);
    errno = saved_errno;
}

bool visit_begin(void)
{
    bool is_early = !thread_if_active();
    if (is_early)
        early_calls++;
    else
        ask_gate(CALL_FOREIGN_ENTER);
    return is_early;
}

void visit_end(bool began_early)
{
    if (thread_if_active())
        ask_gate(CALL_FOREIGN_LEAVE);
    else if (began_early && early_calls) /* A child forked during the call may have counted none. */
        early_calls--;
}

void visit_resume_early(void)
{
    for (unsigned calls = atomic_exchange(&early_calls, 0); calls; calls--)
        ask_gate(CALL_FOREIGN_ENTER);
}

bool visit_is_under_way(void)
{
    return annex_of(m_current())->foreign_depth;
}

static bool keep_home(Thread *thread)
{
    M *home = PEEK(thread->g.home);
    if (home && annex_of(home)->is_kept_for_foreign)
        return true;
    /* The leader routes the process's signals, and cannot while it has a guest. */
    if (thread == thread_first && !home_relieve_leader())
        return false;
    lock_take(&thread->lock);
    home = home_hold(&thread->g, HOME_CLEAN);
    lock_drop(&thread->lock);
    if (home)
        annex_of(home)->is_kept_for_foreign = true;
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
    home_pin(&call->thread->g);
    home_settle();
    annex_of(m_current())->foreign_depth++;
    return 0;
}

long sys_foreign_leave(Call *call)
{
    (void)call;
    /* There is none to end in a child that was forked during the call, and has activated anew. */
    if (visit_is_under_way()) {
        annex_of(m_current())->foreign_depth--;
        home_unpin();
    }
    return 0;
}
