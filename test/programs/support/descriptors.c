#include "common.h"

#include <dirent.h>
#include <netinet/in.h>
#include <pty.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

Channel pipe_channel(void)
{
    int ends[2];
    MUST(pipe(ends));
    return (Channel){ends[0], ends[1]};
}

Channel socket_channel(void)
{
    int ends[2];
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    return (Channel){ends[0], ends[1]};
}

Channel terminal_channel(void)
{
    Channel channel;
    MUST(openpty(&channel.writer, &channel.reader, NULL, NULL, NULL));
    return channel;
}

int listener_open(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = MUST(socket(AF_INET, SOCK_STREAM, 0));
    MUST(bind(listener, (struct sockaddr *)&address, sizeof address));
    MUST(listen(listener, SOMAXCONN));
    return listener;
}

int listener_connect(int listener)
{
    struct sockaddr_in address;
    socklen_t size = sizeof address;
    int fd = MUST(socket(AF_INET, SOCK_STREAM, 0));
    MUST(getsockname(listener, (struct sockaddr *)&address, &size));
    MUST(connect(fd, (struct sockaddr *)&address, size));
    return fd;
}

Channel tcp_channel(void)
{
    int listener = listener_open(), writer = listener_connect(listener);
    int reader = MUST(accept(listener, NULL, NULL));
    close(listener);
    return (Channel){reader, writer};
}

int file_open(long size)
{
    int fd = MUST(memfd_create("test", 0));
    MUST(ftruncate(fd, size));
    return fd;
}

int fifo_create(void)
{
    char directory[] = "/tmp/weft-test-XXXXXX", path[64];
    CHECK(mkdtemp(directory));
    snprintf(path, sizeof path, "%s/fifo", directory);
    MUST(mkfifo(path, 0));
    MUST(chmod(path, 0666)); /* for cases that change user */
    int fd = MUST(open(path, O_PATH));
    MUST(unlink(path));
    MUST(rmdir(directory));
    return fd;
}

int reopen(int fd, int flags)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return open(path, flags);
}

int epoll_watching(int fd, uint32_t events)
{
    int epoll = MUST(epoll_create1(0));
    MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){events, {.fd = fd}}));
    return epoll;
}

void send_byte(int fd, char byte)
{
    CHECK_EQ(write(fd, &byte, 1), 1);
}

char receive_byte(int fd)
{
    char byte;
    CHECK_EQ(read(fd, &byte, 1), 1);
    return byte;
}

void drain(int fd, long size)
{
    char buffer[16 * KIB];
    while (size > 0) {
        long count = read(fd, buffer, size < COUNT_OF(buffer) ? size : COUNT_OF(buffer));
        CHECK_GE(count, 1);
        size -= count;
    }
}

long bytes_queued(int fd)
{
    int count;
    MUST(ioctl(fd, FIONREAD, &count));
    return count;
}

short await_events(int fd, short events)
{
    struct pollfd entry = {.fd = fd, .events = events};
    CHECK_EQ(poll(&entry, 1, -1), 1);
    return entry.revents;
}

long count_open_descriptors(void)
{
    DIR *list = opendir("/proc/self/fd");
    long count = -3; /* ".", ".." and the list's own */
    CHECK(list);
    while (readdir(list))
        count++;
    closedir(list);
    return count;
}
