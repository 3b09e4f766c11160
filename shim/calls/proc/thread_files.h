/* A Thread's comm, stat and status files. */
#pragma once

/* On a borrowed stack: `fd` is the file `name` of the kernel thread that stands in for `tid`. If
 * weft knows better, it becomes a snapshot of the Thread's own. */
void thread_file_replace(int fd, int tid, const char *name, int flags);
