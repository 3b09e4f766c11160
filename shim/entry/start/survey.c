#include "shim/entry/start/survey.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <sys/stat.h>

#include "runtime/machine.h"
#include "shim/base/cpu_quota.h"
#include "shim/base/topology.h"
#include "shim/calls/threads/scheduling.h"

#define CGROUP_FILE "/proc/self/cgroup"

static PER_RUN struct {
    unsigned fixed_procs, quota;
    _Atomic bool is_reading;
} survey;

/* A process that has since lost sight of /proc keeps the quota that it had. */
static void read_quota(void)
{
    struct stat status;
    if (!SYS(newfstatat, AT_FDCWD, CGROUP_FILE, &status, 0))
        survey.quota = cpu_quota(CGROUP_FILE, "/proc/self/mountinfo");
}

static bool needs_quota(unsigned processors)
{
    return !survey.fixed_procs && processors > QUOTA_PROCS_MIN;
}

static unsigned choose_procs(unsigned processors)
{
    return survey.fixed_procs ? survey.fixed_procs : cpu_default_procs(processors, survey.quota);
}

static void resize(void)
{
    unsigned processors = cpu_count();
    sched_resize(choose_procs(processors), processors);
}

/* With an empty descriptor table of its own, so that the program's next `open` gets the number that
 * it expects. */
static void survey_apart(M *m)
{
    (void)m;
    scheduling_follow_leader();
    if (needs_quota(cpu_count()) && !SYS(close_range, 0, ~0U, CLOSE_RANGE_UNSHARE))
        read_quota();
    resize();
    survey.is_reading = false;
}

static void survey_again(void)
{
    if (atomic_exchange(&survey.is_reading, true) ||
        ((needs_quota(cpu_count()) || scheduling_of_leader_has_changed()) &&
         m_start_service(survey_apart)))
        return;
    resize();
    survey.is_reading = false;
}

static Location locate(void)
{
    unsigned processor = 0, node = 0;
    SYS(getcpu, &processor, &node);
    return (Location){.node = node, .cache = topology_cache_of(processor)};
}

void survey_configure(SchedConfig *config, unsigned procs)
{
    survey.fixed_procs = procs;
    config->processors = cpu_count();
    if (needs_quota(config->processors))
        read_quota();
    config->procs = choose_procs(config->processors);
    config->survey = survey_again;
    /* With two, a thief has no choice. */
    if (nanos_min(config->procs, config->processors) > 2 && topology_read(TOPOLOGY_DIRECTORY))
        config->locate = locate;
}
