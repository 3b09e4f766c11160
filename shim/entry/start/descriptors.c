#include "shim/entry/start/descriptors.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "shim/calls/io/survey.h"
#include "shim/calls/io/table_size.h"
#include "shim/calls/proc/paths.h"
#include "shim/core/hidden/hidden.h"

/* Before Linux 6.2 the size is 0, and the count then wraps round to more than any table holds. */
static unsigned count_programs_own(void)
{
    struct stat status = {0};
    SYS(newfstatat, AT_FDCWD, "/proc/self/fd", &status, 0);
    unsigned count = status.st_size;
    for (unsigned fd = 0; (fd = hidden_next(fd, INT32_MAX)) != ~0U; fd++)
        count--;
    return count;
}

/* By number: listing /proc/self/fd needs a free descriptor, and costs more for a usual table. */
bool descriptors_adopt(unsigned table_size)
{
    bool has_counter = false;
    table_size_init(table_size);
    unsigned left = count_programs_own();
    for (int fd = 0; left && (unsigned)fd < table_size; fd++) {
        struct statfs system = {0};
        if (hidden_is(fd) || SYS(fstatfs, fd, &system))
            continue;
        left--;
        survey_descriptor(fd, system.f_type, &has_counter);
        if (system.f_type == PROC_SUPER_MAGIC)
            paths_adopt_open_file(fd);
    }
    return has_counter;
}
