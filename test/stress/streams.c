/* Bytes cross short-lived pipes and sockets, whose numbers are soon reused. Every byte must arrive
 * in order, and a blocking write must finish whole. */
#include "stress.h"

#include <sys/epoll.h>

enum { CHUNK_MAX = 96 * KIB };
typedef enum { BY_READING, BY_POLL, BY_EPOLL, MANNERS } Manner;

/* A prime period, so that a lost or repeated buffer shows. */
enum { PERIOD = 251 };
static unsigned char pattern[CHUNK_MAX + PERIOD];

static long random_chunk(void)
{
    return RANDOM_IN(1, random_below(8) ? 64 : CHUNK_MAX);
}

static void write_stream(void *shared, long total)
{
    int fd = ((Channel *)shared)->writer;
    for (long sent = 0, size; sent < total; sent += size) {
        size = random_chunk();
        size = size < total - sent ? size : total - sent;
        CHECK_EQ(write(fd, pattern + sent % PERIOD, size), size);
        dawdle();
    }
    MUST(close(fd));
}

static long read_stream(int fd, Manner manner)
{
    unsigned char buffer[CHUNK_MAX];
    struct epoll_event event = {.events = EPOLLIN};
    int epoll = MUST(epoll_create1(0));
    long received = 0, size;
    MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event));
    if (manner != BY_READING)
        MUST(fcntl(fd, F_SETFL, O_NONBLOCK)); /* so that false readiness is an error */
    do {
        if (manner == BY_POLL)
            CHECK_EQ(poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1), 1);
        else if (manner == BY_EPOLL)
            CHECK_EQ(epoll_wait(epoll, &event, 1, -1), 1);
        size = MUST(read(fd, buffer, random_chunk()));
        CHECK_EQ(memcmp(buffer, pattern + received % PERIOD, size), 0);
        received += size;
    } while (size);
    MUST(close(epoll));
    MUST(close(fd));
    return received;
}

static void carry_streams(void *unused UNUSED, long index UNUSED)
{
    static Channel (*const makers[])(void) = {pipe_channel, socket_channel, tcp_channel};
    while (!is_time_up()) {
        Channel channel = PICK(makers)();
        long total = random_below(random_below(4) ? 4 * KIB : MIB);
        pthread_t writer = role_start(write_stream, &channel, total);
        CHECK_EQ(read_stream(channel.reader, random_below(MANNERS)), total);
        thread_join(writer);
        nap(random_below(2 * MS)); /* Closed TCP connections hold their ports for a while. */
    }
}

void streams(void)
{
    for (long i = 0; i < COUNT_OF(pattern); i++)
        pattern[i] = i % PERIOD;
    roles_run(RANDOM_IN(1, 4), carry_streams, NULL);
}
