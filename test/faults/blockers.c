/* More threads block in the kernel than there may be Ms. */
#include "test/programs/support/common.h"

#include <sys/file.h>

enum { MS_MAX = 10000, BLOCKERS = MS_MAX + 100 };

static int shared_file;
static atomic_long arrived, passed;

static void wait_for_the_lock(long index UNUSED)
{
    arrived++;
    MUST(flock(shared_file, LOCK_SH));
    passed++;
}

SCENARIO(more_blockers_than_ms)
{
    int file = file_open(0);
    shared_file = MUST(reopen(file, O_RDONLY));
    MUST(flock(file, LOCK_EX));
    Crowd crowd = crowd_start(BLOCKERS, wait_for_the_lock);
    AWAIT(arrived == BLOCKERS);
    nap(100 * MS);
    CHECK_EQ(passed, 0);
    if (under_weft())
        CHECK_GE(MS_MAX, count_kernel_threads());
    MUST(flock(file, LOCK_UN));
    crowd_join(crowd);
    CHECK_EQ(passed, BLOCKERS);
}
