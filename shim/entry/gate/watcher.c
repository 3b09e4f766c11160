#include "shim/entry/gate/watcher.h"

#include "runtime/machine.h"
#include "shim/core/thread/binding.h"
#include "shim/entry/gate/exit.h"

typedef struct Ward {
    Thread *thread;
    M *home;
    int id, home_id;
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
    if (!m_start_service(watch))
        return;
    bind_mark(ward->thread, BOUND_WATCHED, true);
    for (unsigned steps = 0; handed_over;)
        backoff(&steps);
}

bool watcher_start(int tid)
{
    Thread *thread = thread_lock_by_id(tid);
    if (!thread)
        return true;
    M *home = home_of(thread_g(thread));
    if (!(thread_bound(thread) & BOUND_WATCHED))
        sysmon_run(start, &(Ward){thread, home, thread->id, m_tid(home)});
    bool is_watched = thread_bound(thread) & BOUND_WATCHED;
    lock_drop(&thread->lock);
    return is_watched;
}
