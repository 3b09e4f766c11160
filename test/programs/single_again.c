/* Once its other threads have ended, a process may make the calls that need a single thread. */
#include "support/common.h"

#include <sys/prctl.h>

static void try_user_namespace(long unused UNUSED)
{
    _exit(unshare(CLONE_NEWUSER) != 0);
}

static void require_user_namespaces(void)
{
    require(child_status(child_start(try_user_namespace, 0)) == 0, "user namespaces");
}

/* The kernel lets a thread be joined a moment before it stops counting. */
#define ONCE_SINGLE(call)        \
    while ((call) == -1) {       \
        CHECK_EQ(errno, EINVAL); \
        CHECK(!under_weft());    \
        nap(MS);                 \
    }

/* It needs no privilege, and changes nothing. */
static void prove_single(void)
{
    require(unshare(0) == 0, "unshare");
    ONCE_SINGLE(unshare(CLONE_VM));
}

static long namespace_of_caller(const char *kind)
{
    char path[64], name[64] = "";
    snprintf(path, sizeof path, "/proc/thread-self/ns/%s", kind);
    MUST(readlink(path, name, sizeof name - 1));
    return strtol(strchr(name, '[') + 1, NULL, 10);
}

static void check_user_namespace(long expected)
{
    CHECK_EQ(namespace_of_caller("user"), expected);
}

/* For cases that make threads again, since weft reports on each stretch with threads. */
static void run_in_child(Body *body, long argument)
{
    make_first_thread();
    int status = child_status(child_start(body, argument));
    require(!WIFEXITED(status) || WEXITSTATUS(status) != EXIT_SKIPPED, "what its child does");
    CHECK_EQ(status, 0);
}

static void make_user_namespace(long unused UNUSED)
{
    long before = namespace_of_caller("user");
    crowd_run(SEVERAL, nap);
    ONCE_SINGLE(unshare(CLONE_NEWUSER));
    CHECK(namespace_of_caller("user") != before);
    thread_run(check_user_namespace, namespace_of_caller("user"));
}

CASE(makes_a_user_namespace_and_then_more_threads)
{
    require_user_namespaces();
    run_in_child(make_user_namespace, 0);
}

static void check_is_init(long unused UNUSED)
{
    CHECK_EQ(getpid(), 1);
}

CASE(makes_a_pid_namespace_along_with_it)
{
    require_user_namespaces();
    make_first_thread();
    ONCE_SINGLE(unshare(CLONE_NEWUSER | CLONE_NEWPID));
    child_join(child_start(check_is_init, 0));
}

static Channel ready;

static void hold_namespaces(long kinds)
{
    MUST(prctl(PR_SET_PDEATHSIG, SIGKILL));
    send_byte(ready.writer, (char)(unshare((int)kinds) == 0));
    pause();
}

static void enter_namespace_of_child(long kind)
{
    const char *name = kind == CLONE_NEWUSER ? "user" : "mnt";
    char path[64];
    ready = pipe_channel();
    pid_t child = child_start(hold_namespaces, kind);
    require(receive_byte(ready.reader), "the right to make that namespace");
    snprintf(path, sizeof path, "/proc/%d/ns/%s", child, name);
    int fd = MUST(open(path, O_RDONLY));
    MUST(kill(child, SIGKILL));
    child_status(child);
    long before = namespace_of_caller(name);
    make_first_thread();
    ONCE_SINGLE(setns(fd, 0));
    CHECK(namespace_of_caller(name) != before);
    crowd_run(SEVERAL, nap);
}

CASE(enters_a_user_namespace)
{
    run_in_child(enter_namespace_of_child, CLONE_NEWUSER);
}

CASE(enters_a_mount_namespace)
{
    run_in_child(enter_namespace_of_child, CLONE_NEWNS);
}

static sem_t may_end;

static void await_leave(long unused UNUSED)
{
    semaphore_take(&may_end);
}

CASE(is_not_single_while_a_thread_lives)
{
    require(unshare(0) == 0, "unshare");
    sem_init(&may_end, 0, 0);
    pthread_t thread = thread_start(await_leave, 0);
    CHECK_ERRNO(unshare(CLONE_VM), EINVAL);
    MUST(sem_post(&may_end));
    thread_join(thread);
    prove_single();
}

static void exit_at_once(long unused UNUSED)
{
}

static void use_a_kernel_thread(long index)
{
    if (index % 2)
        MUST(unshare(CLONE_FS));
    else
        child_join(child_start(exit_at_once, 0));
}

static void alternate(long rounds)
{
    for (long round = 0; round < rounds; round++) {
        crowd_run(SEVERAL, use_a_kernel_thread);
        prove_single();
    }
}

CASE(is_single_time_after_time)
{
    run_in_child(alternate, 5);
}

static void stop_often(long unused UNUSED)
{
    enum { ROUNDS = 20 };
    alternate(2);
    long before = own_status("VmSize");
    for (int round = 0; round < ROUNDS; round++) {
        make_first_thread();
        prove_single();
    }
    CHECK_LT(own_status("VmSize") - before, ROUNDS * MIB / KIB / 2);
}

CASE(stopping_gives_memory_back)
{
    run_in_child(stop_often, 0);
}

CASE(joins_afterwards_threads_that_were_ending)
{
    require(unshare(0) == 0, "unshare");
    Crowd crowd = crowd_start(SEVERAL, use_a_kernel_thread);
    while (unshare(CLONE_VM))
        CHECK_EQ(errno, EINVAL);
    crowd_join(crowd);
}

static atomic_int handled;

static void count(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    handled++;
}

CASE(keeps_its_signal_state)
{
    stack_t stack = {.ss_sp = malloc(64 * KIB), .ss_size = 64 * KIB}, current;
    make_first_thread();
    MUST(sigaltstack(&stack, NULL));
    handle(SIGUSR1, count, SA_ONSTACK);
    block(SIGUSR1);
    block(SIGPWR);
    block(SIGRTMIN);
    raise(SIGUSR1);
    MUST(kill(getpid(), SIGPWR));
    for (int i = 0; i < 3; i++)
        CHECK_EQ(pthread_sigqueue(pthread_self(), SIGRTMIN, (union sigval){.sival_int = i}), 0);

    prove_single();
    MUST(sigaltstack(NULL, &current));
    CHECK(current.ss_sp == stack.ss_sp);
    CHECK_EQ(accept_signal(SIGPWR).si_pid, getpid());
    for (int i = 0; i < 3; i++)
        CHECK_EQ(accept_signal(SIGRTMIN).si_value.sival_int, i);
    CHECK_EQ(handled, 0);
    unblock(SIGUSR1);
    CHECK_EQ(handled, 1);
}
