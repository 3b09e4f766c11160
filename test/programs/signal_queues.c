/* Pending signals: how they queue, and taking them without a handler. */
#include "support/common.h"

#include <sys/resource.h>
#include <sys/signalfd.h>

enum { QUEUED = 100 };

static void queue_for_process(int signal, int value)
{
    MUST(sigqueue(getpid(), signal, (union sigval){.sival_int = value}));
}

static void queue_for_thread(int signal, int value)
{
    CHECK_EQ(pthread_sigqueue(pthread_self(), signal, (union sigval){.sival_int = value}), 0);
}

static void check_order(void (*queue)(int signal, int value))
{
    sigset_t all;
    siginfo_t info;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    make_first_thread();
    for (int i = 0; i < QUEUED; i++) {
        queue(SIGRTMIN + 1, QUEUED + 1 + i);
        queue(SIGRTMIN, 1 + i);
        queue(SIGUSR1, i); /* not real-time, so only the first is kept */
    }
    for (int expected = 0; expected <= 2 * QUEUED; expected++) {
        MUST(sigwaitinfo(&all, &info));
        CHECK_EQ(info.si_value.sival_int, expected);
    }
    CHECK_ERRNO(sigtimedwait(&all, NULL, &(struct timespec){0}), EAGAIN);
}

CASE(process_queue_is_by_number_then_age)
{
    check_order(queue_for_process);
}

CASE(thread_queue_is_by_number_then_age)
{
    check_order(queue_for_thread);
}

CASE(thread_queue_comes_before_the_process_queue)
{
    block(SIGRTMIN);
    make_first_thread();
    queue_for_process(SIGRTMIN, 2);
    queue_for_thread(SIGRTMIN, 1);
    CHECK_EQ(accept_signal(SIGRTMIN).si_value.sival_int, 1);
    CHECK_EQ(accept_signal(SIGRTMIN).si_value.sival_int, 2);
}

static atomic_int handled;

static void expect_next_value(int signal UNUSED, siginfo_t *info, void *context UNUSED)
{
    CHECK_EQ(info->si_value.sival_int, handled++);
}

static void toggle_the_mask(long index UNUSED)
{
    while (handled < 10 * QUEUED) {
        unblock(SIGRTMIN);
        sched_yield();
        block(SIGRTMIN);
    }
}

static void queue_for_parent(long count)
{
    for (int i = 0; i < count; i++)
        MUST(sigqueue(getppid(), SIGRTMIN, (union sigval){.sival_int = i}));
}

CASE(changing_mask_loses_and_reorders_nothing)
{
    handle(SIGRTMIN, expect_next_value, 0);
    block(SIGRTMIN);
    pthread_t receiver = thread_start(toggle_the_mask, 0);
    child_join(child_start(queue_for_parent, 10 * QUEUED));
    thread_join(receiver);
    CHECK(!is_pending(SIGRTMIN));
}

static atomic_int times_taken[MANY];

static void accept_one(long index UNUSED)
{
    sigset_t set = set_of(SIGRTMIN);
    siginfo_t info;
    /* The kernel gives EINTR to a waiter that it woke for a signal that another then took. */
    CHECK_EQ(TEMP_FAILURE_RETRY(sigwaitinfo(&set, &info)), SIGRTMIN);
    times_taken[info.si_value.sival_int]++;
}

CASE(each_signal_goes_to_one_of_many_in_sigwait)
{
    block(SIGRTMIN);
    Crowd crowd = crowd_start(MANY, accept_one);
    settle();
    check_few_kernel_threads();
    child_join(child_start(queue_for_parent, MANY));
    crowd_join(crowd);
    for (int i = 0; i < MANY; i++)
        CHECK_EQ(times_taken[i], 1);
}

enum { SENDERS = 8, LIMIT = 150 };
static pthread_t hoarder;
static pthread_mutex_t sending = PTHREAD_MUTEX_INITIALIZER;
static int accepted;

static void queue_until_refused(long index UNUSED)
{
    for (int error = 0; !error; sched_yield()) {
        pthread_mutex_lock(&sending);
        error = pthread_sigqueue(hoarder, SIGRTMIN, (union sigval){0});
        CHECK(error ? error == EAGAIN : ++accepted <= LIMIT);
        pthread_mutex_unlock(&sending);
    }
}

/* The kernel counts the signals of all of the user's processes, so its figure would vary. */
WEFT_CASE(limit_on_queued_signals_covers_every_sender)
{
    MUST(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){LIMIT, LIMIT}));
    block(SIGRTMIN);
    hoarder = pthread_self();
    for (int round = 0; round < 2; round++) {
        crowd_join(crowd_start(SENDERS, queue_until_refused));
        CHECK_EQ(accepted, LIMIT);
        for (; accepted; accepted--)
            accept_signal(SIGRTMIN);
    }
}

static void accept_own_number(long index)
{
    CHECK_EQ(accept_signal(SIGTERM).si_value.sival_int, index);
}

CASE(sigwait_takes_a_directed_signal_that_would_kill)
{
    block(SIGTERM);
    Crowd crowd = crowd_start(SEVERAL, accept_own_number);
    settle();
    for (int i = 0; i < SEVERAL; i++)
        CHECK_EQ(pthread_sigqueue(crowd.threads[i], SIGTERM, (union sigval){.sival_int = i}), 0);
    crowd_join(crowd);
}

CASE(sigtimedwait_times_out)
{
    sigset_t set = set_of(SIGUSR1);
    block(SIGUSR1);
    make_first_thread();
    struct timespec deadline = deadline_in(CLOCK_MONOTONIC, 5 * MS);
    CHECK_ERRNO(sigtimedwait(&set, NULL, &(struct timespec){0, 5 * MS}), EAGAIN);
    check_reached(CLOCK_MONOTONIC, deadline);
    CHECK_ERRNO(sigtimedwait(&set, NULL, &(struct timespec){0, SECOND}), EINVAL);
}

static int open_signalfd(int flags)
{
    sigset_t set = set_of(SIGRTMIN);
    block(SIGRTMIN);
    return MUST(signalfd(-1, &set, flags));
}

static int read_value(long fd)
{
    struct signalfd_siginfo info;
    CHECK_EQ(read((int)fd, &info, sizeof info), sizeof info);
    CHECK_EQ(info.ssi_signo, SIGRTMIN);
    return info.ssi_int;
}

static void read_in_order(long fd)
{
    for (int i = 0; i < QUEUED; i++) {
        if (i % 2)
            CHECK_EQ(poll(&(struct pollfd){.fd = (int)fd, .events = POLLIN}, 1, -1), 1);
        CHECK_EQ(read_value(fd), i);
    }
}

CASE(signalfd_reads_process_signals)
{
    pthread_t reader = thread_start(read_in_order, open_signalfd(0));
    settle();
    child_join(child_start(queue_for_parent, QUEUED));
    thread_join(reader);
}

CASE(signalfd_reads_directed_signals)
{
    pthread_t reader = thread_start(read_in_order, open_signalfd(0));
    for (int i = 0; i < QUEUED; i++) {
        if (i < 2) /* so that it waits once in read and once in poll */
            settle();
        CHECK_EQ(pthread_sigqueue(reader, SIGRTMIN, (union sigval){.sival_int = i}), 0);
    }
    thread_join(reader);
}

static void find_nothing(long fd)
{
    CHECK_ERRNO(read((int)fd, &(struct signalfd_siginfo){0}, sizeof(struct signalfd_siginfo)),
                EAGAIN);
}

CASE(signalfd_hides_the_signals_of_other_threads)
{
    int fd = open_signalfd(SFD_NONBLOCK);
    make_first_thread();
    queue_for_thread(SIGRTMIN, 7);
    thread_run(find_nothing, fd);
    CHECK_EQ(read_value(fd), 7);
}

/* The kernel takes the signals of faults first, and then goes by number. */
static void check_mixed_order(long uses_signalfd)
{
    const int order[] = {SIGBUS, SIGSYS, SIGUSR1, SIGPWR, SIGRTMIN};
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    make_first_thread();
    int fd = MUST(signalfd(-1, &all, SFD_NONBLOCK));
    for (long i = COUNT_OF(order); i--;)
        MUST(kill(getpid(), order[i]));
    for (long i = 0; i < COUNT_OF(order); i++) {
        struct signalfd_siginfo info;
        if (uses_signalfd)
            MUST(read(fd, &info, sizeof info));
        CHECK_EQ(uses_signalfd ? (int)info.ssi_signo : sigwaitinfo(&all, NULL), order[i]);
    }
}

CASE(process_queue_keeps_its_order_with_the_signals_that_a_scheduler_covets)
{
    check_mixed_order(false);
    check_mixed_order(true);
}
