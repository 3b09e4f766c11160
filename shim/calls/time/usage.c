/* The kernel counts for each M. Once a Thread has asked, the M's counts are read as it arrives and
 * as it leaves, and the difference is the Thread's. */
#include "shim/calls/time/usage.h"

#include <sys/resource.h>

#include "runtime/view.h"
#include "shim/base/pool.h"
#include "shim/base/user_memory.h"
#include "shim/core/call/real.h"
#include "shim/core/thread/binding.h"

enum { SYSTEM_TIME, MINOR_FAULTS, MAJOR_FAULTS, BLOCKS_IN, BLOCKS_OUT, WAITS, PREEMPTIONS, COUNTS };

typedef struct Usage {
    long total[COUNTS], mark[COUNTS];
    M *marked_on;
    Nanos user_time, system_time; /* As last shown. Neither may go back. */
} Usage;

DEFINE_PART(Usage *, usage_of, Thread, parts.usage)

static PER_RUN Pool pool;
static PER_RUN long before_activation[COUNTS];

/* Returns the process's peak of resident memory. */
static long read_counts(long counts[COUNTS])
{
    struct rusage real = {0};
    SYS(getrusage, RUSAGE_THREAD, &real);
    counts[SYSTEM_TIME] = real.ru_stime.tv_sec * SECOND + real.ru_stime.tv_usec * MICROSECOND;
    counts[MINOR_FAULTS] = real.ru_minflt;
    counts[MAJOR_FAULTS] = real.ru_majflt;
    counts[BLOCKS_IN] = real.ru_inblock;
    counts[BLOCKS_OUT] = real.ru_oublock;
    counts[WAITS] = real.ru_nvcsw;
    counts[PREEMPTIONS] = real.ru_nivcsw;
    return real.ru_maxrss;
}

static long charge(Usage *usage)
{
    long now[COUNTS], peak = read_counts(now);
    for (size_t i = 0; i < COUNTS; i++) {
        usage->total[i] += now[i] - usage->mark[i];
        usage->mark[i] = now[i];
    }
    return peak;
}

void usage_adopt_first(void)
{
    read_counts(before_activation);
}

void usage_meter(G *g, bool is_arriving)
{
    Thread *thread = thread_of(g);
    Usage *usage = *usage_of(thread);
    if (!usage || !PEEK(thread->tid))
        return;
    /* A filter may forbid asking. Its Thread has the home to itself, so the mark there holds. */
    if (thread_bound(thread) & BOUND_FILTER && usage->marked_on == home_of(g) &&
        m_current() == home_of(g))
        return;
    usage->marked_on = m_current();
    if (is_arriving)
        read_counts(usage->mark);
    else
        charge(usage);
}

void usage_reap(Thread *thread)
{
    if (UNLIKELY(*usage_of(thread)))
        pool_give(&pool, *usage_of(thread));
}

/* All that a home has used is its Thread's, but the leader has also been the service. */
static void begin(Thread *thread, Usage *usage)
{
    for (size_t i = 0; i < COUNTS && thread == thread_first; i++)
        usage->total[i] = before_activation[i];
    if (thread == thread_first || !thread_bound(thread))
        read_counts(usage->mark);
}

static struct timeval to_timeval(Nanos time)
{
    return (struct timeval){time / SECOND, time % SECOND / MICROSECOND};
}

long sys_getrusage(Call *call)
{
    Thread *thread = call->thread;
    if ((int)call->arg[0] != RUSAGE_THREAD)
        return real_call(call);
    Nanos time = cpu_time_read(thread_g(thread));
    Usage spare = {0}, *usage = *usage_of(thread);
    if (!usage) {
        *usage_of(thread) = pool_take(&pool, sizeof *usage);
        usage = *usage_of(thread) ? *usage_of(thread) : &spare;
        begin(thread, usage);
    }
    long peak = charge(usage);
    usage->marked_on = m_current();
    const long *total = usage->total;
    usage->system_time = nanos_min(total[SYSTEM_TIME], time - usage->user_time);
    usage->user_time = time - usage->system_time;
    struct rusage own = {.ru_utime = to_timeval(usage->user_time),
                         .ru_stime = to_timeval(usage->system_time),
                         .ru_maxrss = peak,
                         .ru_minflt = total[MINOR_FAULTS],
                         .ru_majflt = total[MAJOR_FAULTS],
                         .ru_inblock = total[BLOCKS_IN],
                         .ru_oublock = total[BLOCKS_OUT],
                         .ru_nvcsw = total[WAITS] + g_park_count(thread_g(thread)),
                         .ru_nivcsw = total[PREEMPTIONS]};
    return COPY_OUT(call->arg[1], own);
}
