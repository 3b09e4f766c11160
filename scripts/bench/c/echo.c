/* Two echo servers and their client, with SIZE connections. A server prints its port first.
 *
 * A server's cost is its processor time for each request. The client greets every connection
 * before the load and closes none until after it, so the time from the last greeting to the first
 * close leaves out the making and ending of threads and connections. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bench.h"

enum { MESSAGE = 64, REQUESTS = 400000, EVENTS = 256, BACKLOG = 4096 };

static int *connections;
static atomic_long greeted;
static atomic_long closed;
static atomic_long served;
static double load_began;
static double load_ended;

static struct sockaddr_in loopback(long port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET,
        .sin_port = htons(port),
        .sin_addr.s_addr = htonl(INADDR_LOOPBACK),
    };
}

static int listen_on_loopback(void)
{
    struct sockaddr_in address = loopback(0);
    socklen_t length = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0);
    CHECK(bind(listener, (struct sockaddr *)&address, length) == 0);
    CHECK(listen(listener, BACKLOG) == 0);
    CHECK(getsockname(listener, (struct sockaddr *)&address, &length) == 0);
    printf("%d\n", ntohs(address.sin_port));
    CHECK(fflush(stdout) == 0);
    return listener;
}

/* Returns false, having closed the connection, once the client has left. */
static bool echo_once(int fd)
{
    char message[MESSAGE];
    ssize_t length = read(fd, message, sizeof message);
    if (length > 0) {
        CHECK(write(fd, message, length) == length);
        return true;
    }
    if (closed++ == 0)
        load_ended = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    close(fd);
    return false;
}

static void accept_all(void)
{
    int listener = listen_on_loopback();
    connections = allocate(size, sizeof *connections);
    for (long i = 0; i < size; i++) {
        connections[i] = accept(listener, NULL, NULL);
        CHECK(connections[i] >= 0);
    }
}

static void greet(int fd)
{
    CHECK(echo_once(fd));
    if (++greeted == size)
        load_began = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

static void serve(long me)
{
    int fd = connections[me];
    long count = 0;
    greet(fd);
    while (echo_once(fd))
        count++;
    served += count;
}

/* A thread for each connection, in blocking calls. */
double bench_echo(void)
{
    accept_all();
    run_threads(size, serve);
    return per(load_ended - load_began, served);
}

static int watch_connections(void)
{
    int poller = epoll_create1(0);
    for (long i = 0; i < size; i++) {
        struct epoll_event event = {.events = EPOLLIN, .data.fd = connections[i]};
        CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, connections[i], &event) == 0);
    }
    return poller;
}

/* One thread and an event loop: what a rewrite of the server would achieve. */
double bench_echo_epoll(void)
{
    struct epoll_event events[EVENTS];
    long count = 0;
    accept_all();
    int poller = watch_connections();
    for (long i = 0; i < size; i++)
        greet(connections[i]);
    while (closed < size) {
        int ready = epoll_wait(poller, events, EVENTS, -1);
        for (int i = 0; i < ready; i++)
            count += echo_once(events[i].data.fd);
    }
    return per(load_ended - load_began, count);
}

static const char request[MESSAGE] = "ping";

static int connect_to(long port)
{
    struct sockaddr_in address = loopback(port);
    /* Closing with a reset leaves no TIME_WAIT, which would use up the ports in a few runs. */
    struct linger reset = {.l_onoff = 1};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset) == 0);
    CHECK(connect(fd, (struct sockaddr *)&address, sizeof address) == 0);
    return fd;
}

static void send_request(int fd)
{
    CHECK(write(fd, request, MESSAGE) == MESSAGE);
}

static void check_reply(int fd)
{
    char reply[MESSAGE];
    CHECK(read(fd, reply, MESSAGE) == MESSAGE && memcmp(reply, request, MESSAGE) == 0);
}

/* Reads a port on stdin, and keeps one request in flight on each connection. */
double bench_echo_client(void)
{
    struct epoll_event events[EVENTS];
    char port[16];
    CHECK(size <= REQUESTS && fgets(port, sizeof port, stdin));
    connections = allocate(size, sizeof *connections);
    for (long i = 0; i < size; i++) {
        connections[i] = connect_to(strtol(port, NULL, 10));
        send_request(connections[i]);
    }
    for (long i = 0; i < size; i++)
        check_reply(connections[i]);

    int poller = watch_connections();
    double start = clock_ns(CLOCK_MONOTONIC);
    for (long i = 0; i < size; i++)
        send_request(connections[i]);
    for (long done = 0; done < REQUESTS;) {
        int ready = epoll_wait(poller, events, EVENTS, -1);
        for (int i = 0; i < ready; i++) {
            check_reply(events[i].data.fd);
            if (++done + size <= REQUESTS)
                send_request(events[i].data.fd);
        }
    }
    return per(clock_ns(CLOCK_MONOTONIC) - start, REQUESTS);
}
