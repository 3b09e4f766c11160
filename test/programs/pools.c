/* Threads that wait together for the clients of one descriptor. */
#include "support/common.h"

#include <netinet/in.h>

enum { FEW = 3, LOTS = 40, ROUNDS = 30 };

static Channel channel;
static void (*take)(void), (*give)(void);
static pthread_barrier_t all_served;
static atomic_long served;
static atomic_bool serves_one_each;

static Channel datagram_channel(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    Channel made = {MUST(socket(AF_INET, SOCK_DGRAM, 0)), MUST(socket(AF_INET, SOCK_DGRAM, 0))};
    MUST(bind(made.reader, (struct sockaddr *)&address, sizeof address));
    MUST(getsockname(made.reader, (struct sockaddr *)&address, &(socklen_t){sizeof address}));
    MUST(connect(made.writer, (struct sockaddr *)&address, sizeof address));
    return made;
}

static void take_byte(void)
{
    CHECK_EQ(receive_byte(channel.reader), 'x');
}

static void give_byte(void)
{
    send_byte(channel.writer, 'x');
}

static void take_client(void)
{
    MUST(close(MUST(accept(channel.reader, NULL, NULL))));
}

static void give_client(void)
{
    MUST(close(listener_connect(channel.reader)));
}

static void serve(long index UNUSED)
{
    for (bool is_last = false; !is_last; served++) {
        take();
        is_last = serves_one_each;
    }
    pthread_barrier_wait(&all_served);
}

/* Clients that come singly let the threads settle into their ways of waiting. Those of the burst
 * raise few events, and none of them may be left for a thread that has had one. */
static void check_burst_reaches_all(long size)
{
    served = 0;
    serves_one_each = false;
    pthread_barrier_init(&all_served, NULL, size);
    Crowd pool = crowd_start(size, serve);
    for (long i = 0; i < ROUNDS; i++) {
        give();
        AWAIT(served > i);
    }
    serves_one_each = true;
    for (long i = 0; i < size; i++)
        give();
    crowd_join(pool);
    CHECK_EQ(served, ROUNDS + size);
}

static void check_pools(Channel shared, void (*taker)(void), void (*giver)(void))
{
    channel = shared, take = taker, give = giver;
    check_burst_reaches_all(FEW);
    check_burst_reaches_all(LOTS);
}

CASE(burst_of_datagrams_reaches_every_thread)
{
    check_pools(datagram_channel(), take_byte, give_byte);
}

CASE(burst_of_connections_reaches_every_thread)
{
    check_pools((Channel){.reader = listener_open()}, take_client, give_client);
}

CASE(burst_in_a_pipe_reaches_every_thread)
{
    check_pools(pipe_channel(), take_byte, give_byte);
}

static void serve_until_shutdown(long index UNUSED)
{
    while (MUST(recv(channel.reader, &(char){0}, 1, 0)))
        served++;
}

CASE(shutdown_ends_every_wait)
{
    channel = datagram_channel();
    Crowd pool = crowd_start(FEW, serve_until_shutdown);
    for (long i = 0; i < ROUNDS; i++) {
        give_byte();
        AWAIT(served > i);
    }
    CHECK_ERRNO(shutdown(channel.reader, SHUT_RD), ENOTCONN); /* It takes effect all the same. */
    crowd_join(pool);
}

static _Atomic pid_t waiters[FEW];

static void serve_once(long index)
{
    waiters[index] = gettid();
    take_byte();
    served++;
}

/* A datagram that is snatched away wakes a thread for nothing. */
CASE(waits_outlast_a_change_of_mode)
{
    channel = datagram_channel();
    Crowd pool = crowd_start(FEW, serve_once);
    for (long i = 0; i < FEW; i++) {
        AWAIT(waiters[i]);
        await_asleep(waiters[i]);
    }
    MUST(fcntl(channel.reader, F_SETFL, O_NONBLOCK));
    for (long i = 0; served < FEW; i++, nap(MS)) {
        give_byte();
        if (i < ROUNDS)
            recv(channel.reader, &(char){0}, 1, 0);
    }
    crowd_join(pool);
}

static void serve_until_signal(long index)
{
    waiters[index] = gettid();
    if (recv(channel.reader, &(char){0}, 1, 0) == -1)
        CHECK_EQ(errno, EINTR);
}

/* The signal follows a wake-up that finds nothing, so the thread may not be parked. */
CASE(one_signal_ends_a_wait_that_was_woken_for_nothing)
{
    handle(SIGUSR1, do_nothing, 0);
    channel = datagram_channel();
    for (long i = 0; i < 10L * ROUNDS; i++) {
        waiters[0] = 0;
        pthread_t waiter = thread_start(serve_until_signal, 0);
        AWAIT(waiters[0]);
        await_asleep(waiters[0]);
        give_byte();
        burn(i % ROUNDS * MS / 1000);
        recv(channel.reader, &(char){0}, 1, MSG_DONTWAIT);
        pthread_kill(waiter, SIGUSR1);
        thread_join(waiter);
    }
}
