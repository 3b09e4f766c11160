/* The cgroup files are made up. */
#include "scratch.h"

#include "shim/base/cpu_quota.h"

#define UNIFIED(root, directory) "30 1 0:26 " root " " directory " rw shared:4 - cgroup2 none rw\n"
#define LEGACY(directory, controllers) \
    "31 1 0:27 / " directory " rw - cgroup none rw," controllers "\n"

SUITE(cpu_quota, .init = scratch_enter, .fini = scratch_remove);

static unsigned quota(const char *cgroup, const char *mountinfo)
{
    put("cgroup", cgroup);
    put("mountinfo", mountinfo);
    return cpu_quota("cgroup", "mountinfo");
}

static unsigned quota_given(const char *cpu_max)
{
    put("fs/cpu.max", cpu_max);
    return quota("0::/\n", UNIFIED("/", "fs"));
}

Test(cpu_quota, is_rounded_up)
{
    cr_assert_eq(quota_given("1000 100000\n"), 1);
    cr_assert_eq(quota_given("300000 100000\n"), 3);
    cr_assert_eq(quota_given("300001 100000\n"), 4);
}

Test(cpu_quota, is_none_without_two_numbers)
{
    cr_assert_eq(cpu_quota("missing", "missing"), 0);
    cr_assert_eq(quota("junk\n:\n0::/\n", "junk\n- \n"), 0);
    cr_assert_eq(quota_given("max 100000\n"), 0);
    cr_assert_eq(quota_given("100000 0\n"), 0);
    cr_assert_eq(quota_given("100000"), 0);
    cr_assert_eq(quota_given(""), 0);
}

Test(cpu_quota, tightest_ancestor_within_the_mount_wins)
{
    put("sys/cpu.max", "1 1\n");
    put("sys/fs/cpu.max", "8 1\n");
    put("sys/fs/a/cpu.max", "3 1\n");
    put("sys/fs/a/b/cpu.max", "max 1\n");
    put("sys/fs/a/b/c/cpu.max", "5 1\n");
    cr_assert_eq(quota("0::/a/b/c\n", UNIFIED("/", "sys/fs")), 3);
}

Test(cpu_quota, mount_may_show_only_part_of_the_hierarchy)
{
    put("fs/job/cpu.max", "6 1\n");
    cr_assert_eq(quota("0::/box/job\n", UNIFIED("/box", "fs") UNIFIED("/bo", "other")), 6);
    cr_assert_eq(quota("0::/elsewhere/job\n", UNIFIED("/box", "fs")), 0);
}

Test(cpu_quota, mount_point_may_hold_a_space)
{
    put("my fs/cpu.max", "7 1\n");
    cr_assert_eq(quota("0::/\n", UNIFIED("/", "my\\040fs")), 7);
}

Test(cpu_quota, version_1_controller_overrules_version_2)
{
    const char *groups = "5:cpuset:/set\n4:cpuacct,cpu:/job\n0::/\n";
    const char *mounts = LEGACY("cpu", "cpu,cpuacct") LEGACY("set", "cpuset") UNIFIED("/", "fs");
    put("fs/cpu.max", "9 1\n");
    put("cpu/job/cpu.cfs_quota_us", "250000\n");
    put("cpu/job/cpu.cfs_period_us", "100000\n");
    cr_assert_eq(quota(groups, mounts), 3);
    put("cpu/job/cpu.cfs_quota_us", "-1\n");
    cr_assert_eq(quota(groups, mounts), 0);
    cr_assert_eq(quota("5:cpuset,cpuacct:/job\n0::/\n", mounts), 9);
}
