/* A program may use the signals that a scheduler would like for itself, and sees only its own. */
#include "support/common.h"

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
