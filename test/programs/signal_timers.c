/* Timers that send signals, to the process or to one thread. */
#include "support/common.h"

#include <sys/time.h>

static __thread volatile sig_atomic_t ticks, own_number;

static void count_tick(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    ticks++;
}

static void count_own_tick(int signal UNUSED, siginfo_t *info, void *context UNUSED)
{
    CHECK_EQ(info->si_code, SI_TIMER);
    CHECK_EQ(info->si_value.sival_int, own_number);
    ticks++;
}

static timer_t start_own_timer(clockid_t clock)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGPROF};
    timer_t timer;
    event._sigev_un._tid = event.sigev_value.sival_int = own_number = gettid();
    MUST(timer_create(clock, &event, &timer));
    MUST(timer_settime(timer, 0, &(struct itimerspec){{0, 2 * MS}, {0, 2 * MS}}, NULL));
    return timer;
}

static void sleep_through_ticks(long index UNUSED)
{
    timer_t timer = start_own_timer(CLOCK_MONOTONIC);
    while (ticks < 5)
        pause();
    MUST(timer_delete(timer));
}

CASE(timer_signals_the_thread_that_it_names)
{
    handle(SIGPROF, count_own_tick, 0);
    crowd_run(SEVERAL, sleep_through_ticks);
}

static void wait_for_blocked_ticks(long index UNUSED)
{
    timer_t timer = start_own_timer(CLOCK_MONOTONIC);
    for (int i = 0; i < 3; i++)
        CHECK_EQ(accept_signal(SIGPROF).si_value.sival_int, own_number);
    MUST(timer_delete(timer));
}

CASE(directed_timer_may_be_awaited)
{
    block(SIGPROF);
    crowd_run(SEVERAL, wait_for_blocked_ticks);
}

static void profile_self(long index UNUSED)
{
    long start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    timer_t timer = start_own_timer(CLOCK_THREAD_CPUTIME_ID);
    while (ticks < 5)
        continue;
    CHECK_GE(clock_read(CLOCK_THREAD_CPUTIME_ID) - start, 5 * 2 * MS);
    MUST(timer_delete(timer));
}

CASE(timer_follows_the_cpu_clock_of_its_thread)
{
    handle(SIGPROF, count_own_tick, 0);
    crowd_run(SEVERAL, profile_self);
}

static void spin_through_ticks(long index UNUSED)
{
    while (ticks < 10)
        continue;
}

/* The kernel prefers the running thread, so a profiler sees where the time goes. */
CASE(profiling_signal_finds_the_busy_thread)
{
    handle(SIGPROF, count_tick, SA_RESTART);
    pthread_t busy = thread_start(spin_through_ticks, 0);
    MUST(setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL));
    thread_join(busy);
    MUST(setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL));
}

static void read_until_the_alarm(long fd)
{
    unblock(SIGALRM);
    MUST(setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL));
    CHECK_ERRNO(read((int)fd, &(char){0}, 1), EINTR);
    CHECK_GE(ticks, 1);
    block(SIGALRM);
}

CASE(alarm_ends_a_read_in_another_thread)
{
    handle(SIGALRM, count_tick, 0);
    block(SIGALRM);
    thread_run(read_until_the_alarm, pipe_channel().reader);
}

/* The expiry falls now before the call that stops the timer, and now after it. */
CASE(no_alarm_comes_after_it_is_stopped)
{
    make_first_thread();
    handle(SIGALRM, count_tick, 0);
    for (long i = 0; i < MANY; i++) {
        MUST(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 200}}, NULL));
        for (long end = clock_read(CLOCK_MONOTONIC) + 190000 + i * 300;
             clock_read(CLOCK_MONOTONIC) < end;)
            continue;
        if (i % 2)
            alarm(0);
        else
            MUST(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL));
        long before = ticks;
        nap(MS / 5);
        CHECK_EQ(ticks, before);
    }
}

/* Returns how many signals come of one that is pending when `withdraw` is called. */
static long count_after(void (*withdraw)(timer_t), int notification)
{
    struct sigevent event = {.sigev_notify = notification, .sigev_signo = SIGRTMIN};
    timer_t timer;
    event._sigev_un._tid = gettid();
    block(SIGRTMIN);
    MUST(timer_create(CLOCK_MONOTONIC, &event, &timer));
    MUST(timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1}}, NULL));
    AWAIT(is_pending(SIGRTMIN));
    CHECK_EQ(pthread_kill(pthread_self(), SIGRTMIN), 0);
    withdraw(timer);
    ticks = 0;
    unblock(SIGRTMIN);
    return ticks;
}

static void delete_timer(timer_t timer)
{
    MUST(timer_delete(timer));
}

static void set_timer_anew(timer_t timer)
{
    MUST(timer_settime(timer, 0, &(struct itimerspec){.it_value = {1000, 0}}, NULL));
}

CASE(deleting_or_setting_a_timer_withdraws_only_its_own_signal)
{
    make_first_thread();
    handle(SIGRTMIN, count_tick, 0);
    require(count_after(delete_timer, SIGEV_SIGNAL) == 1, "a kernel that withdraws it");
    CHECK_EQ(count_after(delete_timer, SIGEV_THREAD_ID), 1);
    CHECK_EQ(count_after(set_timer_anew, SIGEV_THREAD_ID), 1);
}
