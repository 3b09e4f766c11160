/* Time-outs are never early, and report as the kernel's do. */
#include "support/common.h"

#include <sys/timerfd.h>

static const clockid_t clocks[] = {CLOCK_MONOTONIC, CLOCK_REALTIME, CLOCK_BOOTTIME, CLOCK_TAI};

static void sleep_on_a_clock(long index)
{
    clockid_t clock = clocks[index % COUNT_OF(clocks)];
    struct timespec delay = to_timespec(1 + index * 50000);

    struct timespec deadline = deadline_in(clock, delay.tv_nsec);
    CHECK_EQ(clock_nanosleep(clock, 0, &delay, NULL), 0);
    check_reached(clock, deadline);

    deadline = deadline_in(clock, delay.tv_nsec);
    CHECK_EQ(clock_nanosleep(clock, TIMER_ABSTIME, &deadline, NULL), 0);
    check_reached(clock, deadline);
}

CASE(never_early_on_any_clock)
{
    crowd_run(MANY, sleep_on_a_clock);
}

static pthread_mutex_t held_by_main = PTHREAD_MUTEX_INITIALIZER;

static void time_out(long index)
{
    clockid_t clock = index % 2 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    sem_t semaphore;
    int error;

    struct timespec deadline = deadline_in(clock, 3 * MS);
    CHECK_EQ(pthread_mutex_clocklock(&held_by_main, clock, &deadline), ETIMEDOUT);
    check_reached(clock, deadline);

    deadline = deadline_in(clock, 3 * MS);
    pthread_mutex_lock(&mutex);
    while (!(error = pthread_cond_clockwait(&condition, &mutex, clock, &deadline)))
        continue;
    CHECK_EQ(error, ETIMEDOUT);
    CHECK_EQ(pthread_mutex_trylock(&mutex), EBUSY);
    check_reached(clock, deadline);

    deadline = deadline_in(clock, 3 * MS);
    sem_init(&semaphore, 0, 0);
    CHECK_ERRNO(sem_clockwait(&semaphore, clock, &deadline), ETIMEDOUT);
    check_reached(clock, deadline);
}

CASE(locks_time_out)
{
    pthread_mutex_lock(&held_by_main);
    crowd_run(SEVERAL, time_out);
}

static void sleep_for_ever(long index)
{
    struct timespec longest = {LONG_MAX, SECOND - 1};
    clock_nanosleep(clocks[index / 2], index % 2 ? TIMER_ABSTIME : 0, &longest, NULL);
    FAIL("sleep %ld ended", index);
}

CASE(longest_sleep_does_not_overflow)
{
    crowd_start(2 * COUNT_OF(clocks), sleep_for_ever);
    settle();
    settle();
}

CASE(bad_times_are_refused)
{
    make_first_thread();
    CHECK_ERRNO(nanosleep(&(struct timespec){0, SECOND}, NULL), EINVAL);
    CHECK_ERRNO(nanosleep(&(struct timespec){-1, 0}, NULL), EINVAL);
    CHECK_ERRNO(ppoll(NULL, 0, &(struct timespec){0, -1}, NULL), EINVAL);
    CHECK_EQ(clock_nanosleep(1234, 0, &(struct timespec){0, 1}, NULL), EINVAL);
    CHECK_EQ(clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &(struct timespec){0, 0}, NULL), 0);
}

static atomic_bool woken;

static void report_time_left(long index UNUSED)
{
    struct timespec left = {0, 0};
    struct timeval timeout = {.tv_sec = 3600};
    CHECK_ERRNO(nanosleep(&(struct timespec){3600, 0}, &left), EINTR);
    CHECK(left.tv_sec > 3000 && left.tv_sec <= 3600);
    CHECK_ERRNO(select(0, NULL, NULL, NULL, &timeout), EINTR);
    CHECK(timeout.tv_sec > 3000 && timeout.tv_sec < 3600);
    woken = true;
}

CASE(interrupted_sleep_reports_time_left)
{
    handle(SIGUSR1, do_nothing, 0);
    pthread_t sleeper = thread_start(report_time_left, 0);
    for (; !woken; nap(MS))
        pthread_kill(sleeper, SIGUSR1);
    thread_join(sleeper);
}

static void wait_on_a_timerfd(long index UNUSED)
{
    int timer = MUST(timerfd_create(CLOCK_MONOTONIC, 0));
    struct itimerspec once = {.it_value = deadline_in(CLOCK_MONOTONIC, 5 * MS)};
    uint64_t expirations;
    MUST(timerfd_settime(timer, TFD_TIMER_ABSTIME, &once, NULL));
    CHECK_EQ(read(timer, &expirations, sizeof expirations), sizeof expirations);
    CHECK_EQ(expirations, 1);
    check_reached(CLOCK_MONOTONIC, once.it_value);
}

CASE(timerfd)
{
    crowd_run(SEVERAL, wait_on_a_timerfd);
}

CASE(sleep_on_the_process_cpu_clock)
{
    spinners_start(1);
    struct timespec deadline = deadline_in(CLOCK_PROCESS_CPUTIME_ID, 20 * MS);
    CHECK_EQ(clock_nanosleep(CLOCK_PROCESS_CPUTIME_ID, TIMER_ABSTIME, &deadline, NULL), 0);
    check_reached(CLOCK_PROCESS_CPUTIME_ID, deadline);
    spinners_stop();
}
