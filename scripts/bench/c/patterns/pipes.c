/* Threads of one process that talk through descriptors. */
#include <stdint.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "pattern.h"

enum { READER, WRITER };
enum { LARGEST = 1 << 16 };

static int channels[2][2];

static void send_token(long to)
{
    CHECK(write(channels[to][WRITER], &(uint64_t){1}, sizeof(uint64_t)) == sizeof(uint64_t));
}

static void return_tokens(long me)
{
    uint64_t token;
    for (long i = 0; i < shape->rounds; i++) {
        CHECK(read(channels[me][READER], &token, sizeof token) == sizeof token);
        send_token(!me);
    }
}

/* Two threads bounce a token `rounds` times each, through channels that `body` opens. */
static double bounce(void)
{
    shape->body(0);
    shape->body(1);
    send_token(0);
    return per(run_threads(2, return_tokens), 2 * shape->rounds);
}

static void take_own_token(long me UNUSED)
{
    uint64_t token;
    for (long i = 0; i < shape->rounds; i++) {
        send_token(0);
        CHECK(read(channels[0][READER], &token, sizeof token) == sizeof token);
    }
}

/* One thread reads what it has just written, so no call ever has to wait. */
static double read_ready(void)
{
    shape->body(0);
    return per(run_threads(1, take_own_token), shape->rounds);
}

static void pour_or_drain(long me)
{
    static char buffers[2][LARGEST];
    int fd = channels[0][me];
    if (me == READER) {
        while (read(fd, buffers[me], LARGEST) > 0)
            continue;
    } else {
        for (long i = 0; i < shape->rounds; i++)
            CHECK(write(fd, buffers[me], shape->width) == shape->width);
    }
    close(fd);
}

/* One thread writes `width` bytes `rounds` times, and another reads whatever has come. */
static double stream(void)
{
    shape->body(0);
    return per(run_threads(2, pour_or_drain), shape->rounds);
}

static void open_pipe(long index)
{
    CHECK(pipe(channels[index]) == 0);
}

static void open_eventfd(long index)
{
    channels[index][READER] = channels[index][WRITER] = eventfd(0, 0);
}

static void open_sockets(long index)
{
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, channels[index]) == 0);
}

const Pattern pipe_patterns[] = {
    {"pipe_bounce", bounce, open_pipe, .rounds = 12000},
    {"eventfd_bounce", bounce, open_eventfd, .rounds = 12000},
    {"socketpair_bounce", bounce, open_sockets, .rounds = 12000},
    {"pipe_stream", stream, open_pipe, .width = LARGEST, .rounds = 8000},
    {"pipe_pages", stream, open_pipe, .width = 4096, .rounds = 80000},
    {"pipe_drip", stream, open_pipe, .width = 64, .rounds = 400000},
    {"socketpair_drip", stream, open_sockets, .width = 64, .rounds = 200000},
    {"eventfd_ready", read_ready, open_eventfd, .rounds = 200000},
    {"socketpair_ready", read_ready, open_sockets, .rounds = 100000},
    {0},
};
