/* A thread that has lately been the only one to wait does so in the kernel, on its M. */
#include "support/waits.h"

#include <sys/epoll.h>
#include <sys/time.h>

static Channel channel;
static atomic_bool entered, ended;
static atomic_int arrived;
static const Wait *current;

/* Whoever waits for this must not sleep, or the streak would end. */
static void become_sole_waiter(void)
{
    for (int i = 0; i < 10; i++)
        nap(MS / 10);
    entered = true;
}

static pthread_t start_sole_waiter(Body *body, long argument)
{
    entered = ended = false;
    pthread_t waiter = thread_start(body, argument);
    while (!entered)
        sched_yield();
    burn(5 * MS);
    return waiter;
}

static void wait_for_eintr(long prepared)
{
    become_sole_waiter();
    CHECK_ERRNO(current->call((int)prepared), EINTR);
    ended = true;
}

static void check_interrupted(const Wait *wait, int prepared)
{
    current = wait;
    pthread_t waiter = start_sole_waiter(wait_for_eintr, prepared);
    pthread_kill(waiter, SIGWINCH);
    settle();
    CHECK(!ended);
    for (; !ended; nap(MS))
        pthread_kill(waiter, SIGUSR1);
    thread_join(waiter);
}

CASE(only_a_handler_ends_each_wait)
{
    handle(SIGUSR1, do_nothing, 0);
    for_each_wait(check_interrupted);
}

static void wait_to_be_cancelled(long prepared)
{
    become_sole_waiter();
    current->call((int)prepared);
    FAIL("the wait ended");
}

static void check_cancelled(const Wait *wait, int prepared)
{
    if (!wait->cancellable)
        return;
    current = wait;
    pthread_t waiter = start_sole_waiter(wait_to_be_cancelled, prepared);
    pthread_cancel(waiter);
    CHECK(thread_join(waiter) == PTHREAD_CANCELED);
}

CASE(cancellation_ends_each_wait)
{
    for_each_wait(check_cancelled);
}

static void take_two_bytes(long fd)
{
    char bytes[3] = "";
    become_sole_waiter();
    CHECK_EQ(recv((int)fd, bytes, 2, MSG_WAITALL), 2);
    CHECK(strcmp(bytes, "ab") == 0);
}

CASE(call_keeps_its_file_across_dup2)
{
    Channel successor = socket_channel();
    channel = socket_channel();
    pthread_t reader = start_sole_waiter(take_two_bytes, channel.reader);
    send_byte(channel.writer, 'a');
    AWAIT(bytes_queued(channel.reader) == 0);
    send_byte(successor.writer, 's');
    MUST(dup2(successor.reader, channel.reader));
    settle();
    send_byte(channel.writer, 'b');
    thread_join(reader);
    CHECK_EQ(receive_byte(channel.reader), 's');
}

static void time_out(long way)
{
    struct epoll_event event = {.events = EPOLLIN};
    int epoll = MUST(epoll_create1(0));
    char byte;
    MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, channel.reader, &event));
    become_sole_waiter();
    struct timespec deadline = deadline_in(CLOCK_MONOTONIC, 90 * MS);
    if (way == 0)
        CHECK_ERRNO(read(channel.reader, &byte, 1), EAGAIN);
    else if (way == 1)
        CHECK_EQ(poll(&(struct pollfd){channel.reader, POLLIN, 0}, 1, 100), 0);
    else if (way == 2)
        CHECK_EQ(epoll_wait(epoll, &event, 1, 100), 0);
    else
        MUST(usleep(100000));
    check_reached(CLOCK_MONOTONIC, deadline);
}

/* The second thread takes the first one's place, which goes on as an ordinary wait. */
CASE(time_limit_survives_being_replaced)
{
    struct timeval limit = {.tv_usec = 100000};
    channel = socket_channel();
    MUST(setsockopt(channel.reader, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit));
    for (long way = 0; way < 4; way++) {
        pthread_t waiter = start_sole_waiter(time_out, way);
        become_sole_waiter();
        thread_join(waiter);
    }
}

static void take_byte(long index UNUSED)
{
    become_sole_waiter();
    CHECK_EQ(receive_byte(channel.reader), 'x');
    arrived++;
}

CASE(each_reader_of_one_socket_gets_a_byte)
{
    pthread_t readers[SEVERAL];
    channel = socket_channel();
    for (long i = 0; i < SEVERAL; i++)
        readers[i] = start_sole_waiter(take_byte, i);
    for (long i = 0; i < SEVERAL; i++) {
        send_byte(channel.writer, 'x');
        AWAIT(arrived > i);
    }
    for (long i = 0; i < SEVERAL; i++)
        thread_join(readers[i]);
}

static void wait_on_own_socket(long index UNUSED)
{
    Channel own = socket_channel();
    become_sole_waiter();
    receive_byte(own.reader);
}

CASE(waiters_do_not_gather_a_kernel_thread_each)
{
    for (long i = 0; i < MANY; i++)
        start_sole_waiter(wait_on_own_socket, i);
    check_few_kernel_threads();
}

static void count_own_sleeps(long unused UNUSED)
{
    static const char field[] = "voluntary_ctxt_switches";
    become_sole_waiter();
    long before = field_of(read_text("/proc/thread-self/status"), field);
    nap(50 * MS);
    CHECK_LT(before, field_of(read_text("/proc/thread-self/status"), field));
}

CASE(each_shows_as_a_switch)
{
    thread_run(count_own_sleeps, 0);
}
