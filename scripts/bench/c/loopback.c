/* Both ends of an echo service on the loopback interface. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bench.h"

enum { BACKLOG = 4096 };

static const char request[MESSAGE] = "ping";

static struct sockaddr_in loopback(long port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET,
        .sin_port = htons(port),
        .sin_addr.s_addr = htonl(INADDR_LOOPBACK),
    };
}

int open_server(int type, long *port)
{
    struct sockaddr_in address = loopback(0);
    socklen_t length = sizeof address;
    int fd = socket(AF_INET, type, 0);
    CHECK(bind(fd, (struct sockaddr *)&address, length) == 0);
    if (type == SOCK_STREAM) {
        CHECK(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0);
        CHECK(listen(fd, BACKLOG) == 0);
    }
    CHECK(getsockname(fd, (struct sockaddr *)&address, &length) == 0);
    *port = ntohs(address.sin_port);
    return fd;
}

int connect_to(int type, long port)
{
    struct sockaddr_in address = loopback(port);
    /* Closing with a reset leaves no TIME_WAIT, which would use up the ports in a few runs. */
    struct linger reset = {.l_onoff = 1};
    int fd = socket(AF_INET, type, 0);
    CHECK(setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset) == 0);
    CHECK(connect(fd, (struct sockaddr *)&address, sizeof address) == 0);
    return fd;
}

void send_request(int fd)
{
    CHECK(write(fd, request, MESSAGE) == MESSAGE);
}

void check_reply(int fd)
{
    char reply[MESSAGE];
    CHECK(read(fd, reply, MESSAGE) == MESSAGE && memcmp(reply, request, MESSAGE) == 0);
}

bool echo_request(int fd)
{
    char message[MESSAGE];
    ssize_t length = read(fd, message, sizeof message);
    if (length > 0)
        CHECK(write(fd, message, length) == length);
    return length > 0;
}
