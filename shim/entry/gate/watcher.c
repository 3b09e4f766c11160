#include "shim/entry/gate/watcher.h"

#include "runtime/machine.h"
#include "shim/core/thread/binding.h"
#include "shim/entry/gate/exit.h"

typedef struct Ward {
    Thread *thread;
    M *home;
    int id, home_id;
    bool has_failed;
} Ward;

/* From sysmon to the watcher that it is starting. */
static PER_RUN Ward *_Atomic handed_over;

static void watch(M *m)
{
    (void)m;
    Ward ward = *handed_over;
    handed_over = NULL;
    m_join(ward.home, ward.home_id);
    if (atomic_load(&ward.thread->tid) == ward.id)
        exit_without_home(ward.thread);
}

/* On sysmon, so that the watcher does not inherit the filter. */
static void start(void *arg)
{
    Ward *ward = arg;
    handed_over = ward;
    if (!m_start_service(watch)) {
        ward->has_failed = true;
        return;
    }
    for (unsigned steps = 0; handed_over;)
        backoff(&steps);
}

bool watcher_start(int tid)
{
    Thread *thread = thread_lock_by_id(tid);
    if (!thread)
        return true;
    M *home = home_of(thread_g(thread));
    Ward ward = {thread, home, thread->id, m_tid(home), false};
    if (!(thread_bound(thread) & BOUND_WATCHED))
        sysmon_run(start, &ward);
    bind_mark(thread, BOUND_WATCHED, !ward.has_failed);
    lock_drop(&thread->lock);
    return !ward.has_failed;
}
