/* libgomp waits on futexes with its own system call instructions. */
#include "support/common.h"

CASE(barriers_and_critical_sections)
{
    long total = 0;
#pragma omp parallel num_threads(SEVERAL)
    for (long round = 1; round <= 500; round++) {
        if (gettid() != getpid())
            check_thread_id(gettid());
#pragma omp critical
        total++;
#pragma omp barrier
        CHECK_EQ(total, round * SEVERAL);
#pragma omp barrier
    }
}
