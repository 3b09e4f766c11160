/* What a new program inherits from the thread that started it. */
#include "support/common.h"

#include <spawn.h>

static void set_up_signals(void)
{
    handle(SIGINT, do_nothing, 0);
    signal(SIGSYS, SIG_IGN);
    signal(SIGURG, SIG_IGN);
    block(SIGUSR1);
    block(SIGPWR);
}

static void check_inheritance(void)
{
    CHECK_EQ(count_kernel_threads(), 1);
    CHECK_EQ(count_open_descriptors(), 3);
    for (int number = 1; number <= SIGSYS; number++) {
        struct sigaction action;
        MUST(sigaction(number, NULL, &action));
        CHECK_EQ(is_blocked(number), number == SIGUSR1 || number == SIGPWR);
        CHECK(action.sa_handler == (number == SIGSYS || number == SIGURG ? SIG_IGN : SIG_DFL));
    }
}

SCENARIO(spawned)
{
    check_inheritance();
    CHECK(!is_pending(SIGUSR1));
    make_first_thread();
}

static void spawn_each_way(long index UNUSED)
{
    set_up_signals();
    raise(SIGUSR1);
    child_join(scenario_start("spawned", true));
    child_join(scenario_start("spawned", false));
    pid_t child = vfork();
    if (child == 0) {
        execl("/proc/self/exe", program_invocation_name, "spawned", NULL);
        _exit(1);
    }
    child_join(child);
    CHECK(is_pending(SIGUSR1) && !is_blocked(SIGINT));
}

CASE(spawned_program_gets_the_mask_and_no_descriptors)
{
    crowd_run(SEVERAL, spawn_each_way);
}

SCENARIO(replaced)
{
    check_inheritance();
    CHECK_EQ(gettid(), getpid());
    CHECK_EQ(accept_signal(SIGUSR1).si_value.sival_int, 1);
    CHECK_EQ(accept_signal(SIGUSR1).si_value.sival_int, 2);
    make_first_thread();
}

static void exec_with_signals_pending(long index UNUSED)
{
    set_up_signals();
    CHECK_EQ(pthread_sigqueue(pthread_self(), SIGUSR1, (union sigval){.sival_int = 1}), 0);
    MUST(sigqueue(getpid(), SIGUSR1, (union sigval){.sival_int = 2}));
    scenario_exec("replaced");
}

CASE(exec_from_any_thread_keeps_mask_and_pending_signals)
{
    block(SIGUSR1);
    spinners_start(SEVERAL);
    thread_run(exec_with_signals_pending, 0);
    FAIL("the old program lived on");
}

static void fail_to_exec(long index)
{
    char *arguments[] = {"missing", NULL};
    pid_t own_id = gettid();
    set_up_signals();
    CHECK_EQ(pthread_sigqueue(pthread_self(), SIGUSR1, (union sigval){.sival_int = (int)index}), 0);
    for (int round = 0; round < 5; round++) {
        CHECK_ERRNO(execv("/proc/self/missing", arguments), ENOENT);
        CHECK_EQ(posix_spawn(NULL, "/proc/self/missing", NULL, NULL, arguments, environ), ENOENT);
        CHECK_EQ(generate_call()(SYS_gettid, 0, 0, 0, 0), own_id);
        reschedule();
    }
    CHECK_EQ(accept_signal(SIGUSR1).si_value.sival_int, index);
    CHECK(!is_pending(SIGUSR1));
}

CASE(failed_exec_changes_nothing)
{
    crowd_run(SEVERAL, fail_to_exec);
}

/* NOLINTBEGIN(cert-env33-c): these calls are the subject */
static void use_the_shell(long index)
{
    char command[32];
    snprintf(command, sizeof command, "exit %ld", index);
    CHECK_EQ(system(command), W_EXITCODE(index, 0));
    snprintf(command, sizeof command, "echo %ld", index);
    FILE *output = popen(command, "r");
    CHECK_EQ(fgetc(output), '0' + index);
    CHECK_EQ(pclose(output), 0);
}
/* NOLINTEND(cert-env33-c) */

CASE(system_and_popen_work_from_many_threads)
{
    crowd_run(SEVERAL, use_the_shell);
}

static void exec_missing_file(void)
{
    CHECK_ERRNO(execl("/proc/self/missing", "missing", NULL), ENOENT);
}

enum { QUEUED_SIGNALS = 2000 };
static atomic_long signals_counted;

static void count_signal(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    signals_counted++;
}

static void queue_signals(long process)
{
    for (int i = 0; i < QUEUED_SIGNALS; i++)
        MUST(sigqueue((pid_t)process, SIGRTMIN, (union sigval){0}));
}

CASE(failed_exec_loses_no_queued_signal)
{
    int status;
    handle(SIGRTMIN, count_signal, SA_RESTART);
    make_first_thread();
    pid_t sender = child_start(queue_signals, getpid());
    while (!MUST(waitpid(sender, &status, WNOHANG)))
        exec_missing_file();
    CHECK_EQ(status, 0);
    AWAIT(signals_counted >= QUEUED_SIGNALS);
    settle();
    CHECK_EQ(signals_counted, QUEUED_SIGNALS);
}

static atomic_bool forks_are_done;

static void fork_many(long index UNUSED)
{
    for (int i = 0; i < MANY; i++)
        child_join(child_start(nap, 0));
    forks_are_done = true;
}

/* With a fault's signal ignored, weft stops every other kernel thread for the exec. */
CASE(failed_exec_may_race_with_fork)
{
    signal(SIGFPE, SIG_IGN);
    pthread_t forker = thread_start(fork_many, 0);
    while (!forks_are_done) {
        exec_missing_file();
        nap(MS / 10);
    }
    thread_join(forker);
}
