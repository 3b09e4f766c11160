#include "shim/thread/thread.h"

#include "runtime/gtable.h"
#include "shim/start/activate.h"
#include "shim/thread/ids.h"

PER_RUN Thread *thread_first;

Thread *thread_if_active(void)
{
    if (!PEEK(weft_is_active))
        return NULL;
    Thread *thread = thread_current();
    return PEEK(thread->g.context.attention) & ATTENTION_OUTSIDER ? NULL : thread;
}

Thread *thread_next(uint32_t *index)
{
    for (Thread *thread; (thread = (Thread *)g_at(*index));) {
        ++*index;
        if (atomic_load(&thread->tid))
            return thread;
    }
    return NULL;
}

static bool is_known_as(Thread *thread, int tid)
{
    M *home = atomic_load(&thread->g.home);
    int own = atomic_load(&thread->tid); /* make_thread publishes it without the lock. */
    return own && (own == tid || (home && PEEK(home->tid) == tid));
}

/* glibc sees a home's id for as long as a call on a process-shared lock lasts. */
static Thread *find_by_home(int tid)
{
    if (SYS(tgkill, sched.pid, tid, 0))
        return NULL;
    FOR_EACH_THREAD (thread)
        if (is_known_as(thread, tid))
            return thread;
    return NULL;
}

Thread *thread_lock_by_id(int tid)
{
    Thread *thread = tid == sched.pid       ? thread_first
                     : tid >= THREAD_ID_MIN ? id_owner(tid)
                                            : find_by_home(tid);
    if (!thread)
        return NULL;
    lock_take(&thread->lock);
    if (is_known_as(thread, tid))
        return thread;
    lock_drop(&thread->lock);
    return NULL;
}
