/* Which thread gets a signal, and what it is told. */
#include "support/common.h"

#include <linux/sched.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/time.h>

static __thread volatile sig_atomic_t received;
static __thread volatile siginfo_t last;
static atomic_int arrived;

static void record(int signal UNUSED, siginfo_t *info, void *context UNUSED)
{
    last = *info;
    received++;
}

/* Half are busy and half asleep. */
static void await_own_number(long index)
{
    while (!received)
        if (index % 2)
            nap(MS);
    CHECK_EQ(last.si_code, SI_QUEUE);
    CHECK_EQ(last.si_value.sival_int, index);
    CHECK_EQ(last.si_pid, getpid());
    CHECK_EQ(received, 1);
}

CASE(directed_signal_reaches_its_thread)
{
    handle(SIGUSR1, record, 0);
    Crowd crowd = crowd_start(SEVERAL, await_own_number);
    for (int i = 0; i < SEVERAL; i++)
        CHECK_EQ(pthread_sigqueue(crowd.threads[i], SIGUSR1, (union sigval){.sival_int = i}), 0);
    crowd_join(crowd);
    CHECK_EQ(received, 0);
}

static void signal_self(long index UNUSED)
{
    unblock(SIGUSR1);
    raise(SIGUSR1);
    CHECK_EQ(received, 1);
    CHECK_EQ(last.si_code, SI_TKILL);
    CHECK_EQ(last.si_uid, getuid());
    MUST(kill(getpid(), SIGUSR1));
    AWAIT(received == 2);
    CHECK_EQ(last.si_code, SI_USER);
}

CASE(process_signal_reaches_the_one_thread_that_unblocks_it)
{
    handle(SIGUSR1, record, 0);
    block(SIGUSR1);
    spinners_start(SEVERAL);
    thread_run(signal_self, 0);
    spinners_stop();
}

/* POSIX promises this when no other thread could take the signal. */
CASE(kill_runs_the_handler_before_it_returns)
{
    handle(SIGUSR1, record, 0);
    block(SIGUSR1);
    spinners_start(1);
    unblock(SIGUSR1);
    for (int i = 1; i <= 100; i++) {
        MUST(kill(getpid(), SIGUSR1));
        CHECK_EQ(received, i);
    }
    spinners_stop();
}

static void signal_parent(long signal)
{
    MUST(kill(getppid(), (int)signal));
}

static void take_pending(long sender)
{
    CHECK(is_pending(SIGUSR1));
    unblock(SIGUSR1);
    CHECK_EQ(received, 1);
    CHECK_EQ(last.si_pid, sender);
}

CASE(process_signal_waits_until_a_thread_unblocks_it)
{
    handle(SIGUSR1, record, 0);
    make_first_thread();
    block(SIGUSR1);
    pid_t sender = child_start(signal_parent, SIGUSR1);
    child_join(sender);
    thread_run(take_pending, sender);
    CHECK(!is_pending(SIGUSR1));
}

static void leave_own_signal_pending(long index UNUSED)
{
    CHECK(is_blocked(SIGUSR1) && !is_pending(SIGUSR1));
    raise(SIGUSR1);
    CHECK(is_pending(SIGUSR1));
    block(SIGUSR2);
}

CASE(new_thread_inherits_the_mask_but_nothing_pending)
{
    handle(SIGUSR1, record, 0);
    block(SIGUSR1);
    raise(SIGUSR1);
    for (int i = 0; i < SEVERAL; i++)
        thread_run(leave_own_signal_pending, 0);
    CHECK(!is_blocked(SIGUSR2));
    unblock(SIGUSR1);
    CHECK_EQ(received, 1);
}

static void keep_own_mask(long index)
{
    block(SIGRTMIN + (int)index);
    for (int round = 0; round < 20; round++) {
        reschedule();
        for (int i = 0; i < SEVERAL; i++)
            CHECK_EQ(is_blocked(SIGRTMIN + i), i == index);
    }
}

CASE(mask_follows_its_thread)
{
    crowd_run(SEVERAL, keep_own_mask);
}

CASE(ignoring_a_signal_discards_it)
{
    make_first_thread();
    block(SIGUSR1);
    raise(SIGUSR1);
    MUST(kill(getpid(), SIGUSR1));
    signal(SIGUSR1, SIG_IGN);
    CHECK(!is_pending(SIGUSR1));
}

static void write_to_nobody(long index)
{
    Channel channel = index % 2 ? pipe_channel() : socket_channel();
    close(channel.reader);
    if (index % 2 == 0)
        CHECK_ERRNO(send(channel.writer, "x", 1, MSG_NOSIGNAL), EPIPE);
    CHECK_ERRNO(write(channel.writer, "x", 1), EPIPE);
    CHECK_EQ(received, 1);

    block(SIGPIPE);
    CHECK_ERRNO(write(channel.writer, "x", 1), EPIPE);
    reschedule();
    CHECK(is_pending(SIGPIPE));
    accept_signal(SIGPIPE);
}

CASE(sigpipe_goes_to_the_writer)
{
    handle(SIGPIPE, record, 0);
    crowd_run(SEVERAL, write_to_nobody);
    CHECK(!received && !is_pending(SIGPIPE));
}

static void fail_to_send_datagram(long unused UNUSED)
{
    int ends[2];
    MUST(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
    MUST(shutdown(ends[0], SHUT_WR));
    CHECK_ERRNO(write(ends[0], "x", 1), EPIPE);
}

CASE(write_leaves_a_sigpipe_of_the_process_pending)
{
    block(SIGPIPE);
    MUST(kill(getpid(), SIGPIPE));
    thread_run(fail_to_send_datagram, 0);
    CHECK(is_pending(SIGPIPE));
}

FATAL_CASE(unhandled_sigpipe_kills, SIGPIPE)
{
    thread_run(write_to_nobody, 1);
}

static void await_sigchld(long index UNUSED)
{
    unblock(SIGCHLD);
    arrived++;
    AWAIT(received);
    CHECK_EQ(last.si_code, CLD_EXITED);
    child_join(last.si_pid);
}

CASE(sigchld_names_the_child)
{
    handle(SIGCHLD, record, 0);
    block(SIGCHLD);
    pthread_t reaper = thread_start(await_sigchld, 0);
    AWAIT(arrived);
    child_start(nap, 0);
    thread_join(reaper);
}

static void stop_self(long signal)
{
    raise((int)signal);
}

static void stop_from_a_thread(long signal)
{
    spinners_start(2);
    thread_run(stop_self, signal);
    spinners_stop();
}

CASE(process_stops_and_continues)
{
    int status;
    make_first_thread();
    pid_t child = child_start(stop_from_a_thread, SIGSTOP);
    CHECK_EQ(waitpid(child, &status, WUNTRACED), child);
    CHECK_EQ(status, W_STOPCODE(SIGSTOP));
    MUST(kill(child, SIGCONT));
    child_join(child);
}

static void signal_each_way(long signal)
{
    int pidfd = (int)syscall(SYS_pidfd_open, getpid(), 0);
    received = 0;
    unblock((int)signal);
    MUST(kill(getpid(), (int)signal));
    CHECK_EQ(received, 1);
    CHECK(last.si_code == SI_USER && last.si_pid == getpid());
    MUST(sigqueue(getpid(), (int)signal, (union sigval){.sival_int = 7}));
    CHECK(received == 2 && last.si_value.sival_int == 7);
    MUST(kill(0, (int)signal));
    CHECK_EQ(received, 3);
    MUST(syscall(SYS_pidfd_send_signal, pidfd, signal, NULL, 0));
    CHECK_EQ(received, 4);
    close(pidfd);
}

CASE(fault_signal_sent_to_the_process_is_handled_before_the_call_returns)
{
    static const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS, SIGPWR};
    MUST(setpgid(0, 0));
    for (long i = 0; i < COUNT_OF(signals); i++) {
        handle(signals[i], record, 0);
        block(signals[i]);
        thread_run(signal_each_way, signals[i]);
    }
}

static void outrun(long signal)
{
    make_first_thread();
    MUST(kill(getpid(), (int)signal));
}

CASE(sender_does_not_outrun_its_fatal_signal)
{
    make_first_thread();
    for (int round = 0; round < 20; round++) {
        int signal = round % 2 ? SIGPWR : SIGTERM;
        CHECK_EQ(child_status(child_start(outrun, signal)), signal);
    }
}

static void arrive_and_sleep(long unused UNUSED)
{
    arrived++;
    pause();
}

static void outrun_through_a_thread(long signal)
{
    pthread_t thread = thread_start(arrive_and_sleep, 0);
    AWAIT(arrived);
    CHECK_EQ(pthread_kill(thread, (int)signal), 0);
}

CASE(fatal_signal_for_another_thread_ends_the_sender_too)
{
    make_first_thread();
    CHECK_EQ(child_status(child_start(outrun_through_a_thread, SIGTERM)), SIGTERM);
}

enum { STOPS = 30 };
static atomic_int *returns;

static void stop_each_way(long unused UNUSED)
{
    MUST(setpgid(0, 0));
    make_first_thread();
    for (int i = 0; i < STOPS; i++, ++*returns) {
        int signal = i % 2 ? SIGSTOP : SIGTSTP;
        nap(MS);
        MUST(i % 3 == 0 ? raise(signal) : kill(i % 3 == 1 ? getpid() : 0, signal));
    }
}

CASE(call_that_stops_the_process_returns_only_after_it_continues)
{
    int status;
    returns = shared_memory(sizeof *returns);
    signal(SIGTSTP, SIG_DFL);
    make_first_thread();
    pid_t child = child_start(stop_each_way, 0);
    for (int i = 0; i < STOPS; i++) {
        CHECK_EQ(waitpid(child, &status, WUNTRACED), child);
        CHECK(WIFSTOPPED(status));
        CHECK_EQ(*returns, i);
        MUST(kill(child, SIGCONT));
    }
    child_join(child);
}

static void await_byte(long fd)
{
    receive_byte((int)fd);
}

static Channel leashes[SEVERAL];

static void await_own_child(long index)
{
    pid_t child = child_start(await_byte, leashes[index].reader);
    arrived++;
    AWAIT(received);
    CHECK_EQ(last.si_pid, child);
    child_join(child);
}

CASE(sigchld_prefers_the_thread_that_forked)
{
    handle(SIGCHLD, record, SA_RESTART);
    for (int i = 0; i < SEVERAL; i++)
        leashes[i] = pipe_channel();
    Crowd crowd = crowd_start(SEVERAL, await_own_child);
    AWAIT(arrived == SEVERAL);
    for (int i = 0; i < SEVERAL; i++) {
        settle();
        send_byte(leashes[i].writer, 0);
        thread_join(crowd.threads[i]);
    }
    CHECK_EQ(received, 0);
}

static void signal_process_by_own_id(long unused UNUSED)
{
    AWAIT(arrived);
    MUST(kill(gettid(), SIGUSR1));
    CHECK_EQ(received, 1);
}

CASE(kill_prefers_the_thread_whose_id_it_is_given)
{
    handle(SIGUSR1, record, 0);
    pthread_t thread = thread_start(signal_process_by_own_id, 0);
    arrived++; /* A thread that is just unblocking a signal, as pthread_create does, may take it. */
    thread_join(thread);
}

static atomic_int samples;

static void count_sample(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    received++;
    samples++;
}

static void pin_self(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    MUST(sched_setaffinity(0, sizeof one, &one));
}

static void wait_pinned(long fd)
{
    pin_self();
    arrived++;
    receive_byte((int)fd);
}

static void work_pinned(long unused UNUSED)
{
    enum { SAMPLES = 20 };
    pin_self();
    MUST(setitimer(ITIMER_PROF, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL));
    while (samples < SAMPLES) {
    }
    MUST(setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL));
    CHECK_GE(received, SAMPLES * 3 / 4);
}

CASE(profiling_signal_goes_to_the_thread_that_works)
{
    Channel channel = pipe_channel();
    handle(SIGPROF, count_sample, SA_RESTART);
    pthread_t waiter = thread_start(wait_pinned, channel.reader);
    AWAIT(arrived);
    thread_run(work_pinned, 0);
    send_byte(channel.writer, 0);
    thread_join(waiter);
}

static void release_child_after_signal(long fd)
{
    unblock(SIGUSR1);
    AWAIT(received);
    send_byte((int)fd, 0);
}

static int signal_parent_and_wait(void *channel)
{
    signal_parent(SIGUSR1);
    return receive_byte(((Channel *)channel)->reader);
}

CASE(signals_arrive_while_a_child_suspends_the_first_thread)
{
    static _Alignas(16) char stack[64 * KIB];
    Channel channel = pipe_channel();
    handle(SIGUSR1, record, 0);
    block(SIGUSR1);
    pthread_t thread = thread_start(release_child_after_signal, channel.writer);
    child_join(MUST(clone(signal_parent_and_wait, stack + sizeof stack,
                          CLONE_VM | CLONE_VFORK | SIGCHLD, &channel)));
    thread_join(thread);
}

static void send_file_to_leaver(long fd)
{
    int file = file_open(16 * MIB);
    block(SIGPIPE);
    CHECK_LT(MUST(sendfile((int)fd, file, &(off_t){0}, 16 * MIB)), 16 * MIB);
    close(file);
}

/* The signal comes only if the reader leaves between two of the kernel's writes. */
CASE(sigpipe_of_a_short_sendfile_stays_with_its_thread)
{
    for (long round = 0; round < 200; round++) {
        Channel channel = socket_channel();
        pthread_t thread = thread_start(send_file_to_leaver, channel.writer);
        drain(channel.reader, 512 * KIB - round * KIB);
        close(channel.reader);
        thread_join(thread);
        close(channel.writer);
        CHECK(!is_pending(SIGPIPE));
    }
}

static void copy_past_the_limit(long unused UNUSED)
{
    int from = file_open(MIB), to = file_open(0);
    MUST(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100 * KIB, RLIM_INFINITY}));
    CHECK_EQ(sendfile(to, from, &(off_t){0}, MIB), 100 * KIB);
    CHECK_EQ(received, 1);
}

CASE(sigxfsz_of_a_short_sendfile_goes_to_its_thread)
{
    handle(SIGXFSZ, record, 0);
    thread_run(copy_past_the_limit, 0);
}

CASE(child_may_start_with_no_handlers)
{
    struct clone_args args = {.flags = CLONE_CLEAR_SIGHAND, .exit_signal = SIGCHLD};
    handle(SIGTERM, record, 0);
    signal(SIGPWR, SIG_IGN);
    make_first_thread();
    pid_t child = (pid_t)syscall(SYS_clone3, &args, sizeof args);
    require(child >= 0, "clone3");
    if (!child) {
        kill(getpid(), SIGPWR);
        kill(getpid(), SIGTERM);
        _exit(0);
    }
    CHECK_EQ(child_status(child), SIGTERM);
}

static pthread_barrier_t *meeting;
static volatile sig_atomic_t signals_heard;

static void hear(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    signals_heard++;
}

static void signal_and_meet(long parent)
{
    for (long i = 0; i < MANY; i++) {
        pthread_barrier_wait(meeting);
        nap(MS / 5);
        MUST(kill((pid_t)parent, SIGUSR1));
        pthread_barrier_wait(meeting);
    }
}

CASE(signal_from_another_process_comes_before_its_wake_up)
{
    pthread_barrierattr_t attributes;
    pthread_barrierattr_init(&attributes);
    pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(meeting = shared_memory(sizeof *meeting), &attributes, 2);
    handle(SIGUSR1, hear, 0);
    pid_t child = child_start(signal_and_meet, getpid());
    make_first_thread();
    for (long i = 1; i <= MANY; i++) {
        pthread_barrier_wait(meeting);
        pthread_barrier_wait(meeting);
        CHECK_EQ(signals_heard, i);
    }
    child_join(child);
}
