#include "shim/base/cpu_quota.h"

#include "shim/base/text.h"

enum { PATH_SIZE = 1024 };

/* Version 1's cpu controller, where there is one, overrules the unified hierarchy. */
typedef struct Cgroup {
    int version;
    char path[PATH_SIZE], directory[PATH_SIZE];
    size_t mount_length;
} Cgroup;

static bool lists_cpu(const char *list, char stop)
{
    for (const char *end = text_find(list, stop); list < end; list = text_find(list, ',')) {
        list += *list == ',';
        const char *rest = list;
        if (text_skip(&rest, "cpu") && (rest == end || *rest == ','))
            return true;
    }
    return false;
}

/* id:controllers:path */
static void visit_cgroup(const char *line, void *arg)
{
    Cgroup *cgroup = arg;
    const char *controllers = text_find(line, ':');
    if (!text_skip(&controllers, ":"))
        return;
    const char *path = text_find(controllers, ':');
    int version = lists_cpu(controllers, ':') ? 1 : path == controllers ? 2 : 0;
    if (version && cgroup->version != 1 && text_skip(&path, ":")) {
        Text text = TEXT_IN(cgroup->path);
        text_add(&text, text_equals(path, "/") ? "" : path);
        cgroup->version = version;
    }
}

static const char *next_field(const char *at)
{
    at = text_find(at, ' ');
    return *at ? at + 1 : at;
}

/* mountinfo writes a space, and a few other bytes, as three octal digits. */
static void add_field(Text *text, const char *at)
{
    for (const char *end = text_find(at, ' '); at < end; at++) {
        char c = *at;
        if (c == '\\' && end - at > 3) {
            c = (char)((at[1] & 3) << 6 | (at[2] & 7) << 3 | (at[3] & 7));
            at += 3;
        }
        text_add_span(text, &c, &c + 1);
    }
}

/* id parent device root mount-point options... - type source options */
static void visit_mount(const char *line, void *arg)
{
    Cgroup *cgroup = arg;
    const char *root = next_field(next_field(next_field(line))), *type = root;
    while (*type && !text_skip(&type, "- "))
        type = next_field(type);
    if (cgroup->version == 1 ? !text_skip(&type, "cgroup ") || !lists_cpu(next_field(type), ' ')
                             : !text_skip(&type, "cgroup2 "))
        return;
    char root_path[PATH_SIZE];
    Text text = TEXT_IN(root_path);
    add_field(&text, root);
    const char *below = cgroup->path;
    if (!text_equals(root_path, "/") &&
        (!text_skip(&below, root_path) || (*below && *below != '/')))
        return;
    text = TEXT_IN(cgroup->directory);
    add_field(&text, next_field(root));
    cgroup->mount_length = text.length;
    text_add(&text, below);
}

/* Reads one number or two. A word in their place, such as "max" or "-1", leaves them 0. */
static void visit_numbers(const char *line, void *arg)
{
    uint64_t *numbers = arg;
    if (text_read_number(&line, 10, &numbers[0]) && text_skip(&line, " "))
        text_read_number(&line, 10, &numbers[1]);
}

static void read_numbers(const Cgroup *cgroup, size_t length, const char *name, uint64_t *numbers)
{
    char path[PATH_SIZE];
    Text text = TEXT_IN(path);
    text_add_span(&text, cgroup->directory, cgroup->directory + length);
    text_add(&text, name);
    text_each_line(path, visit_numbers, numbers);
}

static uint64_t quota_at(const Cgroup *cgroup, size_t length)
{
    uint64_t numbers[3] = {0}; /* The quota, then the period. */
    read_numbers(cgroup, length, cgroup->version == 1 ? "/cpu.cfs_quota_us" : "/cpu.max", numbers);
    if (cgroup->version == 1 && numbers[0])
        read_numbers(cgroup, length, "/cpu.cfs_period_us", numbers + 1);
    return numbers[0] && numbers[1] ? (numbers[0] - 1) / numbers[1] + 1 : UINT64_MAX;
}

unsigned cpu_quota(const char *cgroup_file, const char *mountinfo_file)
{
    Cgroup cgroup = {.version = 0};
    uint64_t tightest = UINT64_MAX;
    text_each_line(cgroup_file, visit_cgroup, &cgroup);
    if (cgroup.version)
        text_each_line(mountinfo_file, visit_mount, &cgroup);
    size_t length = text_find(cgroup.directory, 0) - cgroup.directory;
    for (; length && length >= cgroup.mount_length; length--) {
        if (cgroup.directory[length] && cgroup.directory[length] != '/')
            continue;
        uint64_t quota = quota_at(&cgroup, length);
        tightest = quota < tightest ? quota : tightest;
    }
    return tightest <= UINT32_MAX ? tightest : 0;
}

unsigned cpu_count(void)
{
    uint64_t mask[128] = {0};
    unsigned count = 0;
    SYS(sched_getaffinity, 0, sizeof mask, mask);
    for (size_t i = 0; i < COUNT_OF(mask); i++)
        count += __builtin_popcountl(mask[i]);
    return count ? count : 1;
}

unsigned cpu_default_procs(unsigned processors, unsigned quota)
{
    unsigned procs = quota ? nanos_min(processors, nanos_max(quota, QUOTA_PROCS_MIN)) : processors;
    return nanos_min(procs, MAX_PS);
}
