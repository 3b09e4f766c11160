/* What a signal does to each kind of wait. */
#include "support/waits.h"

#include <linux/futex.h>
#include <setjmp.h>
#include <sys/epoll.h>
#include <sys/select.h>

static const Wait *current;
static atomic_int handled;
static atomic_bool entered, ended;

static void count(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    handled++;
}

static void wait_for_eintr(long prepared)
{
    entered = true;
    CHECK_ERRNO(current->call((int)prepared), EINTR);
    ended = true;
}

static pthread_t start_waiter(const Wait *wait, Body *body, int prepared)
{
    current = wait;
    entered = ended = false;
    pthread_t waiter = thread_start(body, prepared);
    AWAIT(entered);
    settle();
    return waiter;
}

/* A signal that comes before the call interrupts nothing, so one may not be enough. */
static void interrupt(pthread_t waiter, int signal)
{
    for (; !ended; nap(MS))
        pthread_kill(waiter, signal);
    thread_join(waiter);
}

static void check_interrupted(const Wait *wait, int prepared)
{
    interrupt(start_waiter(wait, wait_for_eintr, prepared), SIGUSR1);
}

CASE(handler_ends_every_wait)
{
    handle(SIGUSR1, count, 0);
    for_each_wait(check_interrupted);
}

static void unblock_and_wait(long prepared)
{
    unblock(SIGUSR1);
    wait_for_eintr(prepared);
}

static void check_interrupted_by_kill(const Wait *wait, int prepared)
{
    pthread_t waiter = start_waiter(wait, unblock_and_wait, prepared);
    for (; !ended; nap(MS))
        MUST(kill(getpid(), SIGUSR1));
    thread_join(waiter);
}

CASE(process_signal_ends_every_wait)
{
    handle(SIGUSR1, count, 0);
    block(SIGUSR1);
    for_each_wait(check_interrupted_by_kill);
}

static void check_restart(const Wait *wait, int prepared)
{
    pthread_t waiter = start_waiter(wait, wait_for_eintr, prepared);
    if (!wait->restarts) {
        interrupt(waiter, SIGUSR2);
        return;
    }
    for (handled = 0; handled < 3;) {
        int before = handled;
        pthread_kill(waiter, SIGUSR2);
        AWAIT(handled > before || ended);
        nap(MS);
        CHECK(!ended);
    }
    interrupt(waiter, SIGUSR1);
}

CASE(sa_restart_restarts_only_some_waits)
{
    handle(SIGUSR1, do_nothing, 0);
    handle(SIGUSR2, count, SA_RESTART);
    for_each_wait(check_restart);
}

static void check_undisturbed(const Wait *wait, int prepared)
{
    pthread_t waiter = start_waiter(wait, wait_for_eintr, prepared);
    pthread_kill(waiter, SIGUSR2);
    pthread_kill(waiter, SIGHUP);
    pthread_kill(waiter, SIGWINCH);
    MUST(kill(getpid(), SIGWINCH));
    burn(15 * MS); /* long enough to be preempted */
    CHECK(!ended);
    interrupt(waiter, SIGUSR1);
}

CASE(blocked_and_ignored_signals_end_no_wait)
{
    handle(SIGUSR1, count, 0);
    handle(SIGUSR2, count, 0);
    block(SIGUSR2);
    signal(SIGHUP, SIG_IGN);
    for_each_wait(check_undisturbed);
}

static sigjmp_buf escape;

static void jump_out(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    siglongjmp(escape, 1);
}

static void wait_for_the_jump(long prepared)
{
    if (!sigsetjmp(escape, true)) {
        entered = true;
        FAIL("the wait returned %ld", current->call((int)prepared));
    }
    CHECK(!is_blocked(SIGUSR1));
    reschedule();
}

static void check_jump(const Wait *wait, int prepared)
{
    pthread_t waiter = start_waiter(wait, wait_for_the_jump, prepared);
    pthread_kill(waiter, SIGUSR1);
    thread_join(waiter);
}

CASE(siglongjmp_leaves_every_wait)
{
    handle(SIGUSR1, jump_out, SA_RESTART);
    for_each_wait(check_jump);
}

static int word;

static long wait_on_the_word(int prepared UNUSED)
{
    return syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL);
}

CASE(siglongjmp_leaves_no_waiter_behind)
{
    handle(SIGUSR1, jump_out, SA_RESTART);
    check_jump(&(Wait){.call = wait_on_the_word}, 0);
    CHECK_EQ(syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX), 0);
}

static int call_with_mask(long way, const sigset_t *mask)
{
    switch (way) {
    case 0:
        return sigsuspend(mask);
    case 1:
        return ppoll(NULL, 0, NULL, mask);
    case 2:
        return pselect(0, NULL, NULL, NULL, NULL, mask);
    default:
        return epoll_pwait(MUST(epoll_create1(0)), &(struct epoll_event){0}, 1, -1, mask);
    }
}

enum { WAYS = 4, ROUNDS = 50 };
static sem_t ready;

static void count_under_the_mask(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    CHECK(is_blocked(SIGUSR2));
    handled++;
}

static void wait_with_masks(long index UNUSED)
{
    sigset_t during = set_of(SIGUSR2);
    for (int i = 0; i < 2 * WAYS * ROUNDS; i++) {
        sem_post(&ready);
        CHECK_ERRNO(call_with_mask(i % WAYS, &during), EINTR);
        CHECK_EQ(handled, i + 1);
        CHECK(is_blocked(SIGUSR1) && !is_blocked(SIGUSR2));
    }
}

/* Each signal is sent once, and races with the call. */
CASE(temporary_mask_is_atomic_with_its_wait)
{
    handle(SIGUSR1, count_under_the_mask, SA_RESTART);
    block(SIGUSR1);
    sem_init(&ready, 0, 0);
    pthread_t waiter = thread_start(wait_with_masks, 0);
    for (int i = 0; i < 2 * WAYS * ROUNDS; i++) {
        MUST(sem_wait(&ready));
        CHECK_EQ(i < WAYS * ROUNDS ? pthread_kill(waiter, SIGUSR1) : kill(getpid(), SIGUSR1), 0);
    }
    thread_join(waiter);
}

CASE(ready_descriptor_beats_a_signal_that_ppoll_unblocks)
{
    struct pollfd entry = {.fd = pipe_channel().writer, .events = POLLOUT};
    sigset_t during = set_of(SIGUSR2);
    make_first_thread();
    handle(SIGUSR1, count, 0);
    block(SIGUSR1);
    raise(SIGUSR1);
    CHECK_EQ(ppoll(&entry, 1, NULL, &during), 1);
    CHECK(!handled && is_pending(SIGUSR1));
}

static Channel channel;

static void write_too_much(long capacity)
{
    static char data[MIB];
    CHECK_EQ(write(channel.writer, data, sizeof data), capacity);
}

CASE(interrupted_write_returns_its_progress)
{
    handle(SIGUSR1, count, SA_RESTART);
    channel = pipe_channel();
    int capacity = MUST(fcntl(channel.writer, F_GETPIPE_SZ));
    pthread_t writer = thread_start(write_too_much, capacity);
    AWAIT(bytes_queued(channel.reader) == capacity);
    pthread_kill(writer, SIGUSR1);
    thread_join(writer);
}
