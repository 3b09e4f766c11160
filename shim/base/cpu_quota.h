/* The default number of Ps. Only before activation. */
#pragma once

/* The tightest quota, in processors rounded up, of a process's cgroup and those above it, or 0 if
 * there is none. The arguments are the paths of its `cgroup` and `mountinfo` files. */
unsigned cpu_quota(const char *cgroup_file, const char *mountinfo_file);

/* The size of the affinity mask, capped by the quota unless that would leave fewer than 2. */
unsigned cpu_default_procs(void);
