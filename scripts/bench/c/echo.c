/* Two echo servers and their client, with SIZE connections. A server prints its port first.
 *
 * A server's cost is its processor time for each request. The client greets every connection
 * before the load and closes none until after it, so the time from the last greeting to the first
 * close leaves out the making and ending of threads and connections. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bench.h"

enum { REQUESTS = 400000, EVENTS = 256 };

static int *connections;
static atomic_long greeted;
static atomic_long closed;
static atomic_long served;
static double load_began;
static double load_ended;

static int listen_on_loopback(void)
{
    long port;
    int listener = open_server(SOCK_STREAM, &port);
    printf("%ld\n", port);
    CHECK(fflush(stdout) == 0);
    return listener;
}

/* Returns false, having closed the connection, once the client has left. */
static bool echo_once(int fd)
{
    if (echo_request(fd))
        return true;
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

/* Reads a port on stdin, and keeps one request in flight on each connection. */
double bench_echo_client(void)
{
    struct epoll_event events[EVENTS];
    char port[16];
    CHECK(size <= REQUESTS && fgets(port, sizeof port, stdin));
    connections = allocate(size, sizeof *connections);
    for (long i = 0; i < size; i++) {
        connections[i] = connect_to(SOCK_STREAM, strtol(port, NULL, 10));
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
