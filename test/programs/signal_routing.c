/* Which thread gets a signal, and what it is told. */
#include "support/common.h"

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
