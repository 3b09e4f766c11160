/* Threads that make no calls are preempted. Their registers, rounding mode and errno must survive:
 * the same sum must always come out the same. */
#include "stress.h"

#include <fenv.h>

static double sum_series(void)
{
    static const volatile long terms = 100000;
    double narrow = 0;
    long double wide = 0;
    for (long i = 1, last = terms; i <= last; i++) {
        narrow += 1.0 / (double)i;
        wide += 1.0L / i;
    }
    return (double)(wide - narrow);
}

static void repeat_sum(void *unused UNUSED, long index)
{
    static const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD};
    int mode = PICK(modes);
    CHECK_EQ(fesetround(mode), 0);
    double first = sum_series();
    while (!is_time_up()) {
        *(volatile int *)&errno = (int)index;
        for (long sums = RANDOM_IN(1, 60); sums; sums--)
            CHECK(sum_series() == first);
        CHECK_EQ(*(volatile int *)&errno, index);
        CHECK_EQ(fegetround(), mode);
        nap(random_below(40 * MS));
    }
}

void compute(void)
{
    roles_run(RANDOM_IN(1, 3), repeat_sum, NULL);
}
