#include "shim/core/thread/thread.h"

#include <string.h>

#include "runtime/machine.h"
#include "runtime/view.h"
#include "shim/base/user_memory.h"
#include "shim/core/thread/ids.h"

PER_RUN _Atomic bool weft_is_active;
PER_RUN Thread *thread_first;
static PER_RUN _Atomic uint32_t last_found;

Thread *thread_if_active(void)
{
    if (!PEEK(weft_is_active) || arch_is_stranger())
        return NULL;
    Thread *thread = thread_current();
    return PEEK(*thread_attention(thread)) & ATTENTION_UNMANAGED ? NULL : thread;
}

Thread *thread_next(uint32_t *index)
{
    for (Thread *thread; (thread = thread_of(g_at(*index)));) {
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
    if (thread && PEEK(last_found) != index - 1)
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

static bool is_other(Thread *thread, void *self)
{
    return thread != self;
}

Thread *thread_find_other(Thread *self)
{
    return thread_find(is_other, self);
}

static bool is_known_as(Thread *thread, int tid)
{
    M *home = home_of(thread_g(thread));
    int own = atomic_load(&thread->tid); /* make_thread publishes it without the lock. */
    return own && (own == tid || (home && m_tid(home) == tid));
}

/* An alias may outlive its home, and then holds until the kernel gives the id to another process.
 */
int thread_true_id(int tid)
{
    int id = id_behind_alias(tid);
    Thread *thread = UNLIKELY(id) ? id_owner(id) : NULL;
    return thread && (is_known_as(thread, tid) || !SYS(tgkill, process_id, tid, 0) ||
                      SYS(kill, tid, 0) == -ESRCH)
               ? id
               : tid;
}

/* A foreign call sees its home's id, and so does /proc in a sealed process. */
static Thread *find_by_home(int tid)
{
    if (SYS(tgkill, process_id, tid, 0))
        return NULL;
    FOR_EACH_THREAD (thread)
        if (is_known_as(thread, tid))
            return thread;
    return NULL;
}

Thread *thread_lock_by_id(int tid)
{
    tid = thread_true_id(tid);
    Thread *thread = tid == process_id      ? thread_first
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

long thread_set_name(int tid, const char *name, size_t size)
{
    char copy[sizeof((Thread *)0)->name] = {0};
    for (size_t i = 0; i < size && i < sizeof copy - 1 && (!i || copy[i - 1]); i++)
        if (COPY_IN(copy[i], name + i))
            return -EFAULT;
    Thread *thread = thread_lock_by_id(tid);
    if (!thread)
        return -ESRCH;
    memcpy(thread->name, copy, sizeof copy);
    lock_drop(&thread->lock);
    return 0;
}

/* A negative clock is a complemented id above these bits. */
enum { CLOCK_KIND = 3, CLOCK_OF_DESCRIPTOR = 3, CLOCK_ID_SHIFT = 3 };

int thread_of_clock(const Thread *caller, clockid_t clock)
{
    bool is_encoded =
        clock < 0 && clock & CLOCK_PER_THREAD && (clock & CLOCK_KIND) != CLOCK_OF_DESCRIPTOR;
    if (!is_encoded && clock != CLOCK_THREAD_CPUTIME_ID)
        return 0;
    int tid = is_encoded ? ~(clock >> CLOCK_ID_SHIFT) : 0;
    return tid ? thread_true_id(tid) : PEEK(caller->tid);
}
