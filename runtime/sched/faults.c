/* An M in a page fault looks like one that the kernel has set aside. Two things tell them apart:
 * the process's count of major faults has grown, or its count of involuntary switches did not when
 * the M stopped. The first misses userfaultfd, and the second most faults on a busy machine. */
#include "runtime/sched/faults.h"

#include <sys/resource.h>

#include "runtime/sched/policy.h"

static PER_RUN struct {
    long faults, switches;
    Nanos faulted_at, switched_at;
} last;

bool faults_are_likely(Nanos now, Nanos stopped_at)
{
    struct rusage all = {0}, own = {0};
    SYS(getrusage, RUSAGE_SELF, &all);
    SYS(getrusage, RUSAGE_THREAD, &own);
    long switches = all.ru_nivcsw - own.ru_nivcsw;
    bool is_first = !last.switched_at;
    if (switches != last.switches || is_first)
        last.switched_at = now;
    if ((all.ru_majflt != last.faults && !is_first) || stopped_at > last.switched_at)
        last.faulted_at = now;
    last.faults = all.ru_majflt;
    last.switches = switches;
    return now - last.faulted_at < STALL;
}
