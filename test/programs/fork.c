/* fork and vfork from a thread other than the first, while others run. */
#include "support/common.h"

#include <sys/prctl.h>

static __thread volatile long own_value;
static char alternate_stack[64 * KIB];

static void check_only_the_caller_survives(long value)
{
    stack_t stack;
    CHECK_EQ(gettid(), getpid());
    CHECK_EQ(count_kernel_threads(), 1);
    CHECK_EQ(count_open_descriptors(), 3);
    CHECK_EQ(own_value, value);
    CHECK(is_blocked(SIGUSR1) && !is_blocked(SIGUSR2) && !is_pending(SIGUSR1));
    MUST(sigaltstack(NULL, &stack));
    CHECK(stack.ss_sp == alternate_stack);
    raise(SIGUSR2);
    CHECK_EQ(own_value, SIGUSR2);
}

static void note_signal(int signal, siginfo_t *info UNUSED, void *context UNUSED)
{
    own_value = signal;
}

static void fork_with_own_state(long value)
{
    own_value = value;
    block(SIGUSR1);
    raise(SIGUSR1);
    MUST(sigaltstack(&(stack_t){alternate_stack, 0, sizeof alternate_stack}, NULL));
    child_join(child_start(check_only_the_caller_survives, value));
    CHECK(is_pending(SIGUSR1));
}

CASE(child_is_a_copy_of_the_calling_thread_alone)
{
    handle(SIGUSR2, note_signal, 0);
    spinners_start(2);
    thread_run(fork_with_own_state, 42);
    spinners_stop();
}

static Body breed;

static void breed_in_a_thread(long generations)
{
    thread_run(breed, generations);
}

static void breed(long generations)
{
    crowd_run(SEVERAL, nap);
    if (generations)
        child_join(child_start(breed_in_a_thread, generations - 1));
}

CASE(descendants_make_threads_and_fork_again)
{
    breed_in_a_thread(4);
}

static void allocate_and_fork(long index)
{
    for (int round = 0; round < 10; round++) {
        void *volatile block = malloc(100 * KIB);
        child_join(child_start(breed_in_a_thread, 0));
        free(block);
        nap(index);
    }
}

CASE(many_threads_fork_at_once)
{
    crowd_run(SEVERAL, allocate_and_fork);
}

static Channel channel;

static void take_byte(long expected)
{
    CHECK_EQ(receive_byte(channel.reader), expected);
}

static void wait_on_another_pipe(long index UNUSED)
{
    close(channel.reader);
    channel = pipe_channel();
    pthread_t reader = thread_start(take_byte, 'c');
    settle();
    send_byte(channel.writer, 'c');
    thread_join(reader);
}

/* A child that shared the netpoller would remove its parent's registration. */
CASE(child_leaves_the_waits_of_its_parent_alone)
{
    channel = pipe_channel();
    pthread_t reader = thread_start(take_byte, 'p');
    settle();
    child_join(child_start(wait_on_another_pipe, 0));
    send_byte(channel.writer, 'p');
    thread_join(reader);
}

static void end_as_the_last_thread(long index UNUSED)
{
    pthread_exit(NULL);
}

static void fork_and_end_there(long index)
{
    child_join(child_start(end_as_the_last_thread, index));
}

CASE(child_ends_with_its_only_thread)
{
    thread_run(fork_and_end_there, 0);
}

static volatile pid_t forked = -1;

static void fork_in_handler(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    forked = MUST(_Fork());
}

static void return_from_handler_twice(long index UNUSED)
{
    raise(SIGUSR1);
    CHECK(!is_blocked(SIGUSR1));
    if (forked == 0)
        _exit(7);
    CHECK_EQ(child_status(forked), W_EXITCODE(7, 0));
}

CASE(child_returns_from_the_handler_that_forked)
{
    handle(SIGUSR1, fork_in_handler, 0);
    thread_run(return_from_handler_twice, 0);
}

static void vfork_and_share_memory(long index)
{
    volatile long shared = 0;
    pid_t own_id = gettid(), child = vfork();
    if (child == 0) {
        block(SIGUSR1);
        signal(SIGUSR2, SIG_IGN);
        nap(MS);
        shared = getpid();
        _exit((int)index);
    }
    CHECK_EQ(shared, child);
    CHECK_EQ(gettid(), own_id);
    CHECK(!is_blocked(SIGUSR1) && signal(SIGUSR2, SIG_DFL) == SIG_DFL);
    CHECK_EQ(child_status(child), W_EXITCODE(index, 0));
}

CASE(vfork_shares_memory_but_not_signal_state)
{
    crowd_run(SEVERAL, vfork_and_share_memory);
}

static void vfork_a_reader(long index UNUSED)
{
    pid_t child = vfork();
    if (child == 0)
        _exit(receive_byte(channel.reader));
    child_join(child);
}

CASE(vfork_stops_only_its_caller)
{
    channel = pipe_channel();
    Crowd crowd = crowd_start(SEVERAL, vfork_a_reader);
    settle();
    for (int i = 0; i < SEVERAL; i++)
        send_byte(channel.writer, 0);
    crowd_join(crowd);
}

static void become_a_daemon(long index UNUSED)
{
    MUST(daemon(true, true));
    alarm(60); /* its session is beyond the harness's reach */
    CHECK_EQ(getsid(0), getpid());
    crowd_run(SEVERAL, nap);
    send_byte(channel.writer, 'd');
    _exit(0);
}

static void daemonise_from_a_thread(long index)
{
    thread_run(become_a_daemon, index);
    FAIL("the first process lived on");
}

CASE(any_thread_may_daemonise)
{
    make_first_thread();
    channel = pipe_channel();
    child_join(child_start(daemonise_from_a_thread, 0));
    close(channel.writer);
    take_byte('d');
}

static void await_death_of_parent(long index UNUSED)
{
    MUST(prctl(PR_SET_PDEATHSIG, SIGKILL));
    send_byte(channel.writer, 'r');
    pause();
}

static void fork_a_dependant(long index UNUSED)
{
    forked = child_start(await_death_of_parent, 0);
    take_byte('r');
    for (int i = 0; i < 3; i++) {
        crowd_run(SEVERAL, nap);
        settle();
    }
    CHECK_EQ(waitpid(forked, NULL, WNOHANG), 0);
}

CASE(parent_death_signal_follows_the_forking_thread)
{
    channel = pipe_channel();
    thread_run(fork_a_dependant, 0);
    CHECK_EQ(child_status(forked), SIGKILL);
}

static sem_t has_forked, resumed;

static void end_at_once(long unused UNUSED)
{
}

static void fork_and_then_wait(long unused UNUSED)
{
    for (int round = 0; round < SEVERAL; round++) {
        child_join(child_start(end_at_once, 0));
        nap(MS);
        child_join(child_start(end_at_once, 0));
        MUST(sem_post(&has_forked));
        semaphore_take(&resumed);
    }
}

/* Under weft the first few stay on their own kernel threads after a fork, until they wait. */
CASE(threads_that_have_forked_sleep_and_wait_as_before)
{
    enum { FORKERS = 24 };
    sem_init(&has_forked, 0, 0);
    sem_init(&resumed, 0, 0);
    Crowd crowd = crowd_start(FORKERS, fork_and_then_wait);
    for (int i = 0; i < FORKERS * SEVERAL; i++) {
        semaphore_take(&has_forked);
        MUST(sem_post(&resumed));
    }
    crowd_join(crowd);
}
