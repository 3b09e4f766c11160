/* Echo servers. The client is a child on kernel threads, and reports the cost. */
#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "pattern.h"

enum { PAUSE_US = 1000, POLL_MS = 1000 };

static int server;
static int socket_type;
static long port;
static int connection;
static double (*client)(void);
static double *cost;

static void exchange(int fd)
{
    send_request(fd);
    check_reply(fd);
}

/* `rounds` requests, back to back, `at_once` at a time on `width` connections in turn. */
static double ask_in_batches(long at_once)
{
    int connections[shape->width];
    for (long i = 0; i < shape->width; i++)
        connections[i] = connect_to(socket_type, port);
    double start = now();
    for (long done = 0; done < shape->rounds; done += at_once) {
        for (long i = done; i < done + at_once; i++)
            send_request(connections[i % shape->width]);
        for (long i = done; i < done + at_once; i++)
            check_reply(connections[i % shape->width]);
    }
    return per(now() - start, shape->rounds);
}

static double ask_at_once(void)
{
    return ask_in_batches(1);
}

static double ask_on_all(void)
{
    return ask_in_batches(shape->width);
}

/* `rounds` connections, with one request each. */
static double ask_and_hang_up(void)
{
    double start = now();
    for (long i = 0; i < shape->rounds; i++) {
        int fd = connect_to(socket_type, port);
        exchange(fd);
        close(fd);
    }
    return per(now() - start, shape->rounds);
}

static double pause_and_ask(void)
{
    usleep(PAUSE_US);
    double start = now();
    exchange(connection);
    return now() - start;
}

static double ask_for_p95(void)
{
    connection = connect_to(socket_type, port);
    return p95_of(pause_and_ask);
}

/* `rounds` requests, seldom, on `width` connections in turn. The cost is the server's processor
 * time, once it has answered on them all. */
static double ask_for_cpu(void)
{
    int connections[shape->width];
    clockid_t clock;
    CHECK(clock_getcpuclockid(getppid(), &clock) == 0);
    for (long i = 0; i < shape->width; i++) {
        connections[i] = connect_to(socket_type, port);
        exchange(connections[i]);
    }
    double start = clock_ns(clock);
    for (long i = 0; i < shape->rounds; i++) {
        connection = connections[i % shape->width];
        pause_and_ask();
    }
    return per(clock_ns(clock) - start, shape->rounds);
}

static void *echo_connection(void *argument)
{
    int fd = (int)(long)argument;
    while (echo_request(fd))
        continue;
    close(fd);
    return NULL;
}

static void thread_for_each(long me UNUSED)
{
    for (;;) {
        pthread_t thread;
        long fd = accept(server, NULL, NULL);
        CHECK(fd >= 0 && pthread_create(&thread, NULL, echo_connection, (void *)fd) == 0);
        pthread_detach(thread);
    }
}

static void watch(int poller, int fd)
{
    struct epoll_event event = {.events = EPOLLIN, .data.fd = fd};
    CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event) == 0);
}

static void event_loop(long me UNUSED)
{
    int poller = epoll_create1(0);
    watch(poller, server);
    for (;;) {
        struct epoll_event event;
        if (epoll_wait(poller, &event, 1, POLL_MS) != 1)
            continue;
        if (event.data.fd == server)
            watch(poller, accept4(server, NULL, NULL, SOCK_NONBLOCK));
        else if (!echo_request(event.data.fd))
            close(event.data.fd);
    }
}

static void echo_datagrams(long me UNUSED)
{
    for (;;) {
        char message[MESSAGE];
        struct sockaddr_in peer;
        socklen_t length = sizeof peer;
        ssize_t bytes = recvfrom(server, message, MESSAGE, 0, (struct sockaddr *)&peer, &length);
        CHECK(sendto(server, message, bytes, 0, (struct sockaddr *)&peer, length) == MESSAGE);
    }
}

static void run_client(void)
{
    *cost = client();
}

/* The crowd, if the row has one, runs beside the server. */
static double serve(int type, long servers, Body *body, double (*ask)(void))
{
    socket_type = type;
    server = open_server(type, &port);
    client = ask;
    cost = share(sizeof *cost);
    pid_t child = start_child(run_client);
    start_threads(servers, body);
    if (shape->threads)
        start_crowd();
    join_child(child);
    return *cost;
}

#define SERVICE(name, ...)         \
    static double name(void)       \
    {                              \
        return serve(__VA_ARGS__); \
    }

SERVICE(threads_rate, SOCK_STREAM, 1, thread_for_each, ask_at_once)
SERVICE(threads_burst, SOCK_STREAM, 1, thread_for_each, ask_on_all)
SERVICE(threads_churn, SOCK_STREAM, 1, thread_for_each, ask_and_hang_up)
SERVICE(threads_p95, SOCK_STREAM, 1, thread_for_each, ask_for_p95)
SERVICE(threads_cpu, SOCK_STREAM, 1, thread_for_each, ask_for_cpu)
SERVICE(loop_rate, SOCK_STREAM, 1, event_loop, ask_at_once)
SERVICE(loop_cpu, SOCK_STREAM, 1, event_loop, ask_for_cpu)
SERVICE(datagram_rate, SOCK_DGRAM, 4, echo_datagrams, ask_at_once)

const Pattern server_patterns[] = {
    {"one_client", threads_rate, .width = 1, .rounds = 10000},
    {"clients_beside_turns", threads_rate, take_turn, .threads = 16, .grain = 500 * US, .width = 32,
     .rounds = 5000},
    {"bursts_beside_turns", threads_burst, take_turn, .threads = 16, .grain = 500 * US, .width = 32,
     .rounds = 16000},
    {"bursts_beside_hogs", threads_burst, compute, .threads = 4, .grain = 2 * US, .width = 32,
     .rounds = 16000},
    {"short_connections", threads_churn, .rounds = 3000},
    {"quiet_server_p95", threads_p95, .threads = 0},
    {"busy_server_p95", threads_p95, compute, .threads = 4, .grain = 2 * US},
    {"quiet_server_cpu", threads_cpu, .width = 1, .rounds = 500},
    {"quiet_server_of_50_cpu", threads_cpu, .width = 50, .rounds = 500},
    {"loop_one_client", loop_rate, .width = 1, .rounds = 10000},
    {"loop_quiet_cpu", loop_cpu, .width = 1, .rounds = 500},
    {"loop_quiet_of_50_cpu", loop_cpu, .width = 50, .rounds = 500},
    {"datagrams", datagram_rate, .width = 1, .rounds = 10000},
    {0},
};
