/* The default number of Ps. */
#pragma once

/* The tightest quota, in processors rounded up, of a process's cgroup and those above it, or 0 if
 * there is none. The arguments are the paths of its `cgroup` and `mountinfo` files. It takes the
 * lowest free descriptor for a moment. */
unsigned cpu_quota(const char *cgroup_file, const char *mountinfo_file);

/* The size of the calling kernel thread's affinity mask. */
unsigned cpu_count(void);

/* The number of processors, capped by a quota unless that would leave fewer than this. */
enum { QUOTA_PROCS_MIN = 2 };
unsigned cpu_default_procs(unsigned processors, unsigned quota);
