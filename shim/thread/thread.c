#include "shim/thread/thread.h"

#include "runtime/gtable.h"
#include "runtime/sched.h"
#include "shim/start/activate.h"
#include "shim/thread/ids.h"

PER_RUN Thread *thread_first;
static PER_RUN _Atomic uint32_t last_found;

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

static Thread *scan(uint32_t index, bool (*matches)(Thread *, void *), void *arg)
{
    Thread *thread;
    while ((thread = thread_next(&index)) && !matches(thread, arg)) {
    }
    if (thread)
        POKE(last_found, index - 1);
    return thread;
}

/* A thread can start behind a scan and its parent end ahead of it. Then a second scan finds the
 * thread, or the count of Gs made has changed. */
Thread *thread_find(bool (*matches)(Thread *, void *), void *arg)
{
    Thread *found = scan(PEEK(last_found), matches, arg);
    for (uint64_t made = 0, before = 1; !found && made != before; made = sched_stats().gs_made) {
        before = sched_stats().gs_made;
        if (!(found = scan(0, matches, arg)))
            found = scan(0, matches, arg);
    }
    return found;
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
