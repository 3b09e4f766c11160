/* A change is made to the Thread's home, and binds the Thread only if the home then differs from
 * sysmon, whose state is that of every shared M. */
#include "shim/calls/threads/scheduling.h"

#include <linux/ioprio.h>
#include <linux/sched.h>
#include <sys/resource.h>

#include "shim/core/call/real.h"
#include "shim/core/thread/binding.h"
#include "shim/core/thread/leader.h"
#include "shim/core/thread/slack.h"

enum { AFFINITY_WORDS = 128 };

/* The parts of a kernel thread's scheduling. Each call changes one. */
enum { AFFINITY = 1, ATTRIBUTES = 2, IO_PRIORITY = 4, ALL_PARTS = 7 };

/* The second version of struct sched_attr, whose header clashes with libc's. */
typedef union Attributes {
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice, priority;
    };
    uint64_t words[7];
} Attributes;

static Attributes read_attributes(int tid)
{
    Attributes attributes = {.words = {0}};
    SYS(sched_getattr, tid, &attributes, sizeof attributes, 0);
    return attributes;
}

static bool is_real_time(const Attributes *attributes)
{
    return attributes->priority || attributes->policy == SCHED_DEADLINE;
}

static bool are_equal(const uint64_t *one, const uint64_t *other, long size)
{
    for (long i = 0; i < size / (long)sizeof *one; i++)
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): from the kernel. */
        if (one[i] != other[i])
            return false;
    return true;
}

static bool have_same_affinity(int one, int other)
{
    uint64_t first[AFFINITY_WORDS], second[AFFINITY_WORDS];
    long size = SYS(sched_getaffinity, one, sizeof first, first);
    return SYS(sched_getaffinity, other, sizeof second, second) == size &&
           are_equal(first, second, size);
}

/* The attributes of a real-time thread leave out its nice value. */
static bool have_same_attributes(int one, int other)
{
    Attributes first = read_attributes(one), second = read_attributes(other);
    return are_equal(first.words, second.words, sizeof first) &&
           (!is_real_time(&first) ||
            SYS(getpriority, PRIO_PROCESS, one) == SYS(getpriority, PRIO_PROCESS, other));
}

static bool is_as_shared(int tid, unsigned parts)
{
    int shared = m_tid(sysmon_m());
    return (!(parts & AFFINITY) || have_same_affinity(tid, shared)) &&
           (!(parts & ATTRIBUTES) || have_same_attributes(tid, shared)) &&
           (!(parts & IO_PRIORITY) || SYS(ioprio_get, IOPRIO_WHO_PROCESS, tid) ==
                                          SYS(ioprio_get, IOPRIO_WHO_PROCESS, shared));
}

static unsigned part_changed_by(const Call *call)
{
    return call->number == SYS_sched_setaffinity ? AFFINITY
           : call->number == SYS_ioprio_set      ? IO_PRIORITY
                                                 : ATTRIBUTES;
}

/* What the futex table and the timers must know of a bound Thread. */
static void note_policy(Thread *thread, M *home)
{
    Attributes own = read_attributes(m_tid(home)), shared = read_attributes(m_tid(sysmon_m()));
    bind_mark(thread, BOUND_IDLE, own.policy == SCHED_IDLE && shared.policy != SCHED_IDLE);
    bind_set_priority(thread, own.priority - shared.priority);
    slack_follow_policy(thread, is_real_time(&own));
}

void scheduling_settle(Thread *thread)
{
    if (UNLIKELY(thread_bound(thread) & BOUND_NEEDLESSLY))
        bind_undo_if(thread, BOUND_SCHEDULING | BOUND_NEEDLESSLY, BOUND_NEEDLESSLY);
}

static long change(Call *call, long *id)
{
    Thread *self = call->thread, *thread = thread_lock_by_id((int)*id ? (int)*id : self->tid);
    if (!thread)
        return real_call(call);
    M *home = home_hold(thread_g(thread), HOME_CLEAN);
    long result = -EAGAIN;
    bool is_plain = true;
    /* A Thread that is not bound for its scheduling had it all as the shared Ms do. */
    unsigned parts = thread_bound(thread) & BOUND_SCHEDULING ? ALL_PARTS : part_changed_by(call);
    if (home) {
        /* A filter may insist on 0 for the caller. */
        *id = home == m_current() ? 0 : m_tid(home);
        result = arch_syscall(call->number, call->arg[0], call->arg[1], call->arg[2], 0, 0, 0);
        is_plain = !(thread_bound(self) & BOUND_FILTER) && is_as_shared(m_tid(home), parts);
    }
    if (!is_plain && !bind_locked(thread, BOUND_SCHEDULING))
        result = -EAGAIN;
    if (home && thread_bound(thread) & BOUND_SCHEDULING && !(thread_bound(self) & BOUND_FILTER))
        note_policy(thread, home);
    /* Only a Thread can free itself. */
    if (home && thread_bound(thread) & BOUND_SCHEDULING) {
        bind_mark(thread, BOUND_NEEDLESSLY, is_plain);
        if (is_plain && thread != self)
            kick_g(thread_g(thread), ATTENTION_PREEMPT);
    }
    if (home)
        home_release(thread_g(thread), true);
    lock_drop(&thread->lock);
    scheduling_settle(self);
    home_settle();
    return result;
}

static long inspect(Call *call, long *id)
{
    if (!scheduling_refresh(call))
        return NEEDS_BORROWED_STACK;
    if ((int)*id || !thread_bound(call->thread))
        *id = thread_stand_in((int)*id ? thread_true_id((int)*id) : PEEK(call->thread->tid));
    return real_call(call);
}

long sys_get_scheduling(Call *call)
{
    return inspect(call, &call->arg[0]);
}

long sys_set_scheduling(Call *call)
{
    return change(call, &call->arg[0]);
}

static bool is_for_one_thread(const Call *call)
{
    bool is_io = call->number == SYS_ioprio_get || call->number == SYS_ioprio_set;
    return (int)call->arg[0] == (is_io ? (int)IOPRIO_WHO_PROCESS : (int)PRIO_PROCESS);
}

long sys_get_priority(Call *call)
{
    return is_for_one_thread(call) ? inspect(call, &call->arg[1]) : real_call(call);
}

long sys_set_priority(Call *call)
{
    return is_for_one_thread(call) ? change(call, &call->arg[1]) : real_call(call);
}

bool scheduling_of_leader_has_changed(void)
{
    return atomic_load(&thread_first->tid) && !(thread_bound(thread_first) & BOUND_SCHEDULING) &&
           !is_as_shared(process_id, ALL_PARTS);
}

void scheduling_follow_leader(void)
{
    lock_take(&thread_first->lock);
    if (scheduling_of_leader_has_changed() && bind_locked(thread_first, BOUND_SCHEDULING))
        note_policy(thread_first, m_leader());
    lock_drop(&thread_first->lock);
}

void scheduling_check_leader(void)
{
    leader_note_check();
    scheduling_follow_leader();
    home_settle();
}

bool scheduling_refresh(Call *call)
{
    if (!leader_needs_check(call->thread, LEADER_CHECK_FRESH))
        return true;
    if (!call_has_borrowed_stack(call))
        return false;
    scheduling_check_leader();
    return true;
}
