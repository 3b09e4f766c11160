/* The input is the contents of five files. They stay in memory, so the paths in them lead nowhere
 * on the machine. A quota must come from the files that hold quotas, rounded up. */
#include "fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

#include "shim/base/cpu_quota.h"
#include "shim/base/text.h"

static const char *const names[] = {"/cgroup", "/mountinfo", "/cpu.max", "/cpu.cfs_quota_us",
                                    "/cpu.cfs_period_us"};
enum { FIRST_QUOTA_FILE = 2 };
static int files[COUNT_OF(names)];
static bool was_quota_read;

typedef void Visitor(const char *line, void *arg);
long __real_text_each_line(const char *path, Visitor *visit, void *arg);

long __wrap_text_each_line(const char *path, Visitor *visit, void *arg)
{
    const char *name = strrchr(path, '/');
    char real_path[32];
    for (size_t i = 0; name && i < COUNT_OF(names); i++) {
        if (strcmp(name, names[i]) == 0) {
            was_quota_read |= i >= FIRST_QUOTA_FILE;
            snprintf(real_path, sizeof real_path, "/proc/self/fd/%d", files[i]);
            return __real_text_each_line(real_path, visit, arg);
        }
    }
    return -ENOENT;
}

/* Only for the kernel's own format, in numbers too small to overflow. */
static bool read_plain_quota(const char *text, unsigned long *quota)
{
    char *space, *end, again[64];
    unsigned long time = strtoul(text, &space, 10), period = strtoul(space, &end, 10);
    snprintf(again, sizeof again, "%lu %lu\n", time, period);
    if (strcmp(again, text) != 0 || !time || !period || time > UINT32_MAX || period > UINT32_MAX)
        return false;
    *quota = (time + period - 1) / period;
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Input input = {data, data + size};
    char *texts[COUNT_OF(names)];
    unsigned long expected;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        texts[i] = input_string(&input);
        files[i] = memfd_create("fuzz", 0);
        REQUIRE(write(files[i], texts[i], strlen(texts[i])) == (long)strlen(texts[i]));
    }
    was_quota_read = false;
    unsigned quota = cpu_quota(names[0], names[1]);
    REQUIRE(was_quota_read || !quota);
    if (quota && !*texts[FIRST_QUOTA_FILE + 1] &&
        read_plain_quota(texts[FIRST_QUOTA_FILE], &expected))
        REQUIRE(quota == expected);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        close(files[i]);
        free(texts[i]);
    }
    return 0;
}
