/* Descriptors that send a signal to one thread, name one thread, or receive signals. */
#include "support/common.h"

#include "support/filter.h"

#include <linux/seccomp.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

static __thread volatile sig_atomic_t received;
static _Atomic pid_t target;
static Channel channel;

static void record(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    received++;
}

static void own_file(int signal)
{
    struct f_owner_ex owner = {F_OWNER_TID, gettid()};
    MUST(fcntl(channel.reader, F_SETOWN_EX, &owner));
    MUST(fcntl(channel.reader, F_SETSIG, signal));
    MUST(fcntl(channel.reader, F_SETFL, O_ASYNC));
    MUST(fcntl(channel.reader, F_GETOWN_EX, &owner));
    CHECK(owner.type == F_OWNER_TID && owner.pid == gettid());
    CHECK_EQ(fcntl(channel.reader, F_GETOWN), gettid());
}

static void take_signals_of_file(long unused UNUSED)
{
    own_file(0);
    send_byte(channel.writer, 0);
    AWAIT(received);

    block(SIGRTMIN);
    own_file(SIGRTMIN);
    receive_byte(channel.reader);
    send_byte(channel.writer, 0);
    AWAIT(is_pending(SIGRTMIN));
    settle();
    siginfo_t info = accept_signal(SIGRTMIN);
    CHECK(info.si_code == POLL_IN && info.si_fd == channel.reader);
}

CASE(file_signals_the_thread_that_owns_it)
{
    struct f_owner_ex owner;
    channel = pipe_channel();
    handle(SIGIO, record, 0);
    handle(SIGRTMIN, record, 0);
    thread_run(take_signals_of_file, 0);
    AWAIT(!fcntl(channel.reader, F_GETOWN_EX, &owner) && !owner.pid);
    send_byte(channel.writer, 0);
    settle();
    CHECK_EQ(received, 0);
}

static int open_thread(pid_t id)
{
    enum { OF_THREAD = O_EXCL };
    int fd = (int)syscall(SYS_pidfd_open, id, OF_THREAD);
    require(fd >= 0 || errno != EINVAL, "pidfds for threads");
    return MUST(fd);
}

static void signal_pidfd(long fd)
{
    MUST(syscall(SYS_pidfd_send_signal, fd, SIGUSR1, NULL, 0));
}

static void await_two_signals(long unused UNUSED)
{
    target = gettid();
    AWAIT(received == 1);
    send_byte(channel.writer, 0);
    AWAIT(received == 2);
}

CASE(pidfd_signals_its_thread_and_reports_its_end)
{
    channel = pipe_channel();
    handle(SIGUSR1, record, SA_RESTART);
    pthread_t thread = thread_start(await_two_signals, 0);
    AWAIT(target);
    int fd = open_thread(target);
    signal_pidfd(fd);
    receive_byte(channel.reader);
    CHECK_EQ(poll(&(struct pollfd){fd, POLLIN, 0}, 1, 0), 0);
    child_join(child_start(signal_pidfd, fd));
    CHECK(await_events(fd, POLLIN) & POLLIN);
    thread_join(thread);
    CHECK_EQ(received, 0);
}

static void signal_own_thread(long unused UNUSED)
{
    enum { OWN_THREAD = -10000 };
    require(!syscall(SYS_pidfd_send_signal, OWN_THREAD, 0, NULL, 0), "PIDFD_SELF");
    signal_pidfd(OWN_THREAD);
    CHECK_EQ(received, 1);
    signal_pidfd(open_thread(gettid()));
    CHECK_EQ(received, 2);
}

CASE(thread_signals_itself_by_pidfd)
{
    handle(SIGUSR1, record, 0);
    thread_run(signal_own_thread, 0);
}

static const int reserved[] = {SIGPWR, SIGSYS, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};

static void expect_one(int fd, long signal)
{
    struct signalfd_siginfo info;
    CHECK_EQ(read(fd, &info, sizeof info), sizeof info);
    CHECK_EQ(info.ssi_signo, signal);
    CHECK_EQ(poll(&(struct pollfd){fd, POLLIN, 0}, 1, 0), 0);
    CHECK(!is_pending((int)signal));
}

static void signal_parent_later(long signal)
{
    settle();
    MUST(kill(getppid(), (int)signal));
}

static void hear_each_way(long signal)
{
    sigset_t set = set_of((int)signal);
    struct epoll_event event = {.events = EPOLLIN};
    int fd = MUST(signalfd(-1, &set, 0)), epoll = MUST(epoll_create1(0));
    MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event));
    raise((int)signal);
    expect_one(fd, signal);
    MUST(kill(getpid(), (int)signal));
    CHECK(await_events(fd, POLLIN) & POLLIN);
    expect_one(fd, signal);
    for (int uses_epoll = 0; uses_epoll < 2; uses_epoll++) {
        pid_t child = child_start(signal_parent_later, signal);
        if (uses_epoll)
            CHECK_EQ(epoll_wait(epoll, &event, 1, -1), 1);
        expect_one(fd, signal);
        child_join(child);
    }
    close(fd);
    close(epoll);
}

CASE(signalfd_hears_the_signals_that_a_scheduler_covets)
{
    for (long i = 0; i < COUNT_OF(reserved); i++) {
        block(reserved[i]);
        thread_run(hear_each_way, reserved[i]);
    }
}

static void wait_beside_sigpwr(long unused UNUSED)
{
    int terminal = terminal_channel().reader;
    raise(SIGPWR);
    target = gettid();
    CHECK_ERRNO(read(terminal, &(char){0}, 1), EINTR);
    CHECK(is_pending(SIGPWR));
}

CASE(call_is_interrupted_while_sigpwr_waits_for_a_signalfd)
{
    sigset_t set = set_of(SIGPWR);
    block(SIGPWR);
    MUST(signalfd(-1, &set, 0));
    handle(SIGUSR1, record, 0);
    pthread_t thread = thread_start(wait_beside_sigpwr, 0);
    AWAIT(target);
    while (pthread_tryjoin_np(thread, NULL)) {
        settle();
        pthread_kill(thread, SIGUSR1);
    }
}

static void hear_all_at_once(long unused UNUSED)
{
    int fds[COUNT_OF(reserved)];
    for (long i = 0; i < COUNT_OF(reserved); i++) {
        sigset_t set = set_of(reserved[i]);
        fds[i] = MUST(signalfd(-1, &set, SFD_NONBLOCK));
        raise(reserved[i]);
    }
    for (long i = COUNT_OF(reserved); i--;) {
        CHECK_EQ(poll(&(struct pollfd){fds[i], POLLIN, 0}, 1, 0), 1);
        expect_one(fds[i], reserved[i]);
    }
}

CASE(signalfd_hears_each_of_them_while_the_others_are_pending)
{
    for (long i = 0; i < COUNT_OF(reserved); i++)
        block(reserved[i]);
    thread_run(hear_all_at_once, 0);
}

/* Bound, so that its read blocks in the kernel. */
static void read_signals(long fd)
{
    MUST(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}));
    for (int round = 0; round < SEVERAL; round++) {
        target = gettid();
        expect_one((int)fd, SIGUSR1);
    }
}

static void signal_a_reader(const sigset_t *set)
{
    CHECK_EQ(pthread_sigmask(SIG_BLOCK, set, NULL), 0);
    pthread_t reader = thread_start(read_signals, MUST(signalfd(-1, set, 0)));
    for (int round = 0; round < SEVERAL; round++) {
        AWAIT(target);
        await_asleep(atomic_exchange(&target, 0));
        CHECK_EQ(pthread_kill(reader, SIGUSR1), 0);
    }
    thread_join(reader);
}

CASE(signalfd_hears_nothing_of_the_scheduler)
{
    sigset_t set = set_of(SIGUSR1);
    sigaddset(&set, SIGPWR);
    signal_a_reader(&set);
    sigfillset(&set);
    signal_a_reader(&set);
}

CASE(signalfd_hears_nothing_of_the_scheduler_under_a_filter_on_all_threads)
{
    sigset_t set;
    sigfillset(&set);
    CHECK_EQ(pthread_sigmask(SIG_BLOCK, &set, NULL), 0);
    pthread_t reader = thread_start(read_signals, MUST(signalfd(-1, &set, 0)));
    for (int round = 0; round < SEVERAL; round++) {
        AWAIT(atomic_exchange(&target, 0));
        settle();
        if (!round)
            filter_install((Rule){.number = SYS_getsid, .verdict = SECCOMP_RET_KILL_PROCESS},
                           SECCOMP_FILTER_FLAG_TSYNC);
        CHECK_EQ(pthread_kill(reader, SIGUSR1), 0);
    }
    thread_join(reader);
}

static void take_signal_beside_its_twin(long unused UNUSED)
{
    own_file(SIGRTMIN);
    for (int round = 0; round < SEVERAL; round++) {
        MUST(kill(getpid(), SIGRTMIN));
        settle();
        send_byte(channel.writer, 0);
        AWAIT(!strstr(read_text("/proc/thread-self/status"), "SigPnd:\t0000000000000000"));
        CHECK_EQ(accept_signal(SIGRTMIN).si_code, POLL_IN);
        CHECK_EQ(accept_signal(SIGRTMIN).si_code, SI_USER);
        receive_byte(channel.reader);
    }
}

CASE(file_signals_its_owner_while_that_signal_is_pending_for_the_process)
{
    channel = pipe_channel();
    block(SIGRTMIN);
    thread_run(take_signal_beside_its_twin, 0);
}

static void poll_until_signalled(long fd)
{
    sigset_t none;
    sigemptyset(&none);
    MUST(setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 1));
    CHECK_ERRNO(ppoll(&(struct pollfd){(int)fd, POLLIN, 0}, 1, NULL, &none), EINTR);
}

CASE(signal_ends_a_poll_when_no_more_may_be_queued)
{
    sigset_t all;
    sigfillset(&all);
    MUST(signalfd(-1, &all, 0));
    MUST(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0, 0}));
    handle(SIGUSR1, do_nothing, 0);
    block(SIGUSR1);
    pthread_t poller = thread_start(poll_until_signalled, pipe_channel().reader);
    settle();
    CHECK_EQ(pthread_kill(poller, SIGUSR1), 0);
    thread_join(poller);
}

static void raise_and_poll(long fd)
{
    raise(SIGBUS);
    MUST(setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 1));
    send_byte((int)fd, 'x');
    await_events((int)fd, POLLIN);
    CHECK(!is_pending(SIGBUS));
}

CASE(ignoring_a_fault_signal_discards_it_from_a_thread_that_polls)
{
    Channel channel = socket_channel();
    sigset_t set = set_of(SIGBUS);
    block(SIGBUS);
    MUST(signalfd(-1, &set, 0));
    pthread_t poller = thread_start(raise_and_poll, channel.writer);
    receive_byte(channel.reader);
    settle();
    signal(SIGBUS, SIG_IGN);
    send_byte(channel.reader, 'x');
    thread_join(poller);
}

static atomic_bool are_both_sent;
static atomic_int second_heard;

static void hear_the_second(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    while (!are_both_sent)
        sched_yield();
    sigset_t set = set_of(SIGUSR2);
    struct signalfd_siginfo heard = {0};
    CHECK_EQ(read(MUST(signalfd(-1, &set, SFD_NONBLOCK)), &heard, sizeof heard), sizeof heard);
    second_heard = (int)heard.ssi_signo;
}

static void count_as_heard(int signal, siginfo_t *info UNUSED, void *context UNUSED)
{
    second_heard = -signal;
}

static void send_both(long unused UNUSED)
{
    block(SIGUSR1);
    block(SIGUSR2);
    MUST(kill(getpid(), SIGUSR1));
    MUST(kill(getpid(), SIGUSR2));
    are_both_sent = true;
}

/* The first signal's handler blocks the second, which a handler was about to take. */
CASE(new_signalfd_hears_what_the_process_sent_itself)
{
    struct sigaction action = {
        .sa_sigaction = hear_the_second, .sa_flags = SA_SIGINFO, .sa_mask = set_of(SIGUSR2)};
    MUST(sigaction(SIGUSR1, &action, NULL));
    handle(SIGUSR2, count_as_heard, 0);
    thread_run(send_both, 0);
    AWAIT(second_heard);
    CHECK_EQ(second_heard, SIGUSR2);
}
