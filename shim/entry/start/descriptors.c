#include "shim/entry/start/descriptors.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include "shim/calls/io/survey.h"
#include "shim/calls/io/table_size.h"
#include "shim/calls/proc/paths.h"
#include "shim/core/hidden/hidden.h"

/* By number: listing /proc/self/fd needs a free descriptor, and costs more for a usual table. */
bool descriptors_adopt(unsigned table_size)
{
    bool has_counter = false;
    table_size_init(table_size);
    for (int fd = 0; (unsigned)fd < table_size; fd++) {
        struct statfs system = {0};
        if (hidden_is(fd) || SYS(fstatfs, fd, &system))
            continue;
        survey_descriptor(fd, system.f_type, &has_counter);
        if (system.f_type == PROC_SUPER_MAGIC)
            paths_adopt_open_file(fd);
    }
    return has_counter;
}
