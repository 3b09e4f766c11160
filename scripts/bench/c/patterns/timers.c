/* Threads that mostly sleep. The first has a period of `width` microseconds, and each later one
 * `grain` microseconds more. */
#include <stdint.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "pattern.h"

enum { NS_PER_US = 1000, WINDOW_US = 500000 };

static atomic_long ticks;
static double *lateness;

static long period_us(long me)
{
    return shape->width + me * shape->grain;
}

static void tick_by_sleep(long me)
{
    for (long i = 0; i < WINDOW_US / period_us(me); i++, ticks++)
        usleep(period_us(me));
}

static void tick_by_timerfd(long me)
{
    uint64_t expired;
    struct timespec period = {.tv_nsec = period_us(me) * NS_PER_US};
    int fd = timerfd_create(CLOCK_MONOTONIC, 0);
    CHECK(timerfd_settime(fd, 0, &(struct itimerspec){period, period}, NULL) == 0);
    for (long i = 0; i < WINDOW_US / period_us(me); i++, ticks++)
        CHECK(read(fd, &expired, sizeof expired) == sizeof expired);
}

/* The processor time for each tick of `threads` in `body`. */
static double ticking(void)
{
    run_threads(1, do_nothing); /* the first thread's cost is a pattern of its own */
    double start = processor_time();
    run_threads(shape->threads, shape->body);
    return per(processor_time() - start, ticks);
}

static void oversleep(long me)
{
    for (long i = 0; i < shape->rounds; i++) {
        double due = now() + (double)(period_us(me) * NS_PER_US);
        usleep(period_us(me));
        lateness[me * shape->rounds + i] = now() - due;
    }
}

/* The median lateness of `rounds` sleeps by each of `threads`. */
static double sleeping(void)
{
    long count = shape->threads * shape->rounds;
    lateness = allocate(count, sizeof *lateness);
    run_threads(shape->threads, oversleep);
    return percentile(lateness, count, 50);
}

#define PERIODS(first, step) .width = (first), .grain = (step)

const Pattern timer_patterns[] = {
    {"short_sleep_p50", sleeping, .threads = 1, PERIODS(100, 0), .rounds = 1500},
    {"crowd_lateness_p50", sleeping, .threads = 300, PERIODS(20000, 7), .rounds = 20},
    {"idle_ticks_cpu", ticking, tick_by_sleep, .threads = 1, PERIODS(10000, 0)},
    {"fast_ticks_cpu", ticking, tick_by_sleep, .threads = 1, PERIODS(1000, 0)},
    {"ticks_of_5_cpu", ticking, tick_by_sleep, .threads = 5, PERIODS(3000, 4100)},
    {"timerfd_cpu", ticking, tick_by_timerfd, .threads = 1, PERIODS(2000, 0)},
    {"timerfd_of_5_cpu", ticking, tick_by_timerfd, .threads = 5, PERIODS(3000, 4100)},
    {0},
};
