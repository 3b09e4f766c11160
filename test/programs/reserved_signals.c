/* A program may use the signals that a scheduler would like for itself, and sees only its own. */
#include "support/common.h"

#include <sys/resource.h>
#include <sys/signalfd.h>

static const int coveted[] = {SIGURG, SIGSTKFLT, SIGSYS, SIGSEGV, SIGBUS, SIGPWR, NSIG - 1};
static atomic_int handled;
static _Atomic pid_t handled_by;

static void count(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    handled_by = gettid();
    handled++;
}

/* With more spinners than Ps, this needs preemption. */
static void preempt_and_trap(void)
{
    spinners_start(SEVERAL);
    CHECK_EQ(generate_call()(SYS_getpid, 0, 0, 0, 0), getpid());
    spinners_stop();
}

CASE(scheduling_runs_no_handler)
{
    for (long i = 0; i < COUNT_OF(coveted); i++)
        handle(coveted[i], count, 0);
    preempt_and_trap();
    CHECK_EQ(handled, 0);
}

CASE(scheduling_works_with_all_blocked_and_leaves_none_pending)
{
    sigset_t set;
    sigfillset(&set);
    pthread_sigmask(SIG_SETMASK, &set, NULL);
    preempt_and_trap();
    CHECK_ERRNO(sigtimedwait(&set, NULL, &(struct timespec){0}), EAGAIN);
}

CASE(scheduling_works_with_all_ignored)
{
    make_first_thread();
    for (long i = 0; i < COUNT_OF(coveted); i++) {
        signal(coveted[i], SIG_IGN);
        MUST(kill(getpid(), coveted[i]));
    }
    preempt_and_trap();
}

CASE(scheduling_works_when_no_signal_can_be_queued)
{
    MUST(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0}));
    handle(SIGPWR, count, 0);
    preempt_and_trap();
    CHECK_EQ(handled, 0);
}

static void signal_parent(long signal)
{
    MUST(kill(getppid(), (int)signal));
}

static void receive_each_way(long signal)
{
    handled = 0;
    unblock((int)signal);
    raise((int)signal);
    CHECK_EQ(handled, 1);
    child_join(child_start(signal_parent, signal));
    AWAIT(handled == 2);
    CHECK_EQ(handled_by, gettid());

    block((int)signal);
    pid_t sender = child_start(signal_parent, signal);
    CHECK_EQ(accept_signal((int)signal).si_pid, sender);
    child_join(sender);
    CHECK_EQ(handled, 2);
}

CASE(each_may_be_handled_blocked_and_awaited)
{
    for (long i = 0; i < COUNT_OF(coveted); i++) {
        dprintf(STDOUT_FILENO, "%s\n", strsignal(coveted[i]));
        handle(coveted[i], count, SA_RESTART);
        block(coveted[i]);
        thread_run(receive_each_way, coveted[i]);
    }
}

static void await_shutdown_request(long ready)
{
    preempt_and_trap();
    send_byte((int)ready, 0);
    AWAIT(handled);
}

/* Such a signal names no sender. */
CASE(sigpwr_arrives_from_outside_the_pid_namespace)
{
    Channel channel = pipe_channel();
    handle(SIGPWR, count, 0);
    make_first_thread();
    require(unshare(CLONE_NEWPID) == 0, "a pid namespace");
    pid_t child = child_start(await_shutdown_request, channel.writer);
    receive_byte(channel.reader);
    MUST(kill(child, SIGPWR));
    child_join(child);
}

SCENARIO(expect_pending)
{
    CHECK(is_pending(SIGPWR) && is_pending(SIGBUS));
}

static void exec_with_pending(long unused UNUSED)
{
    block(SIGPWR);
    block(SIGBUS);
    make_first_thread();
    raise(SIGPWR);
    MUST(kill(getpid(), SIGBUS));
    CHECK_ERRNO(execl("/", "directory", NULL), EACCES);
    scenario_exec("expect_pending");
}

CASE(each_stays_pending_across_exec)
{
    make_first_thread();
    child_join(child_start(exec_with_pending, 0));
}

static void crash_in_a_thread(long unused UNUSED)
{
    thread_run(run_bad_instruction, 0);
}

CASE(first_process_of_a_namespace_dies_of_its_fault)
{
    make_first_thread();
    require(unshare(CLONE_NEWPID) == 0, "a pid namespace");
    CHECK_EQ(child_status(child_start(crash_in_a_thread, 0)) & ~WCOREFLAG, SIGILL);
}

static void die_of(long signal)
{
    make_first_thread();
    MUST(kill(getpid(), (int)signal));
    if (signal != SIGURG)
        pause();
}

CASE(each_keeps_its_default_action)
{
    make_first_thread();
    for (long i = 0; i < COUNT_OF(coveted); i++)
        CHECK_EQ(child_status(child_start(die_of, coveted[i])) & ~WCOREFLAG,
                 coveted[i] == SIGURG ? 0 : coveted[i]);
}

CASE(urgent_data_sends_sigurg)
{
    Channel channel = tcp_channel();
    make_first_thread();
    handle(SIGURG, count, SA_RESTART);
    MUST(fcntl(channel.reader, F_SETOWN, getpid()));
    CHECK_EQ(send(channel.writer, "!", 1, MSG_OOB), 1);
    AWAIT(handled);
    CHECK_EQ(recv(channel.reader, &(char){0}, 1, MSG_OOB), 1);
}

enum { SETXID = 33 };

static void await_setxid(long unused UNUSED)
{
    uint64_t set = 1ULL << (SETXID - 1);
    MUST(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &set, NULL, sizeof set));
    MUST(syscall(SYS_tgkill, getpid(), gettid(), SETXID));
    CHECK_EQ(syscall(SYS_rt_sigtimedwait, &set, NULL, NULL, sizeof set), SETXID);
}

CASE(signal_that_glibc_reserves_can_be_sent_to_a_thread)
{
    thread_run(await_setxid, 0);
}

static void write_from_own_kernel_thread(long fd)
{
    static char data[2 * MIB];
    MUST(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}));
    CHECK_EQ(write((int)fd, data, sizeof data), sizeof data);
}

CASE(ignoring_one_that_a_signalfd_hears_cuts_no_write_short)
{
    sigset_t set = set_of(SIGPWR);
    Channel channel = pipe_channel();
    MUST(signalfd(-1, &set, 0));
    pthread_t writer = thread_start(write_from_own_kernel_thread, channel.writer);
    AWAIT(bytes_queued(channel.reader) == fcntl(channel.reader, F_GETPIPE_SZ));
    CHECK(signal(SIGPWR, SIG_IGN) != SIG_ERR);
    drain(channel.reader, 2 * MIB);
    thread_join(writer);
}
