/* Connecting, accepting and the time-outs of sockets. */
#include "support/common.h"

#include <linux/net_tstamp.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#define TIMEOUT (20 * MS)

static void set_timeout(int fd, int option, long time)
{
    MUST(setsockopt(fd, SOL_SOCKET, option, &(struct timeval){0, time / 1000},
                    sizeof(struct timeval)));
}

/* The kernel counts these time-outs in ticks, so one may end a tick early. */
#define CHECK_TIMES_OUT(call)                                              \
    do {                                                                   \
        struct timespec least = deadline_in(CLOCK_MONOTONIC, TIMEOUT / 2); \
        CHECK_ERRNO(call, EAGAIN);                                         \
        check_reached(CLOCK_MONOTONIC, least);                             \
    } while (0)

static void send_late(long fd)
{
    nap(2 * TIMEOUT);
    send_byte((int)fd, 'x');
}

CASE(receive_timeout_belongs_to_the_socket_and_may_change)
{
    Channel channel = tcp_channel();
    int alias = MUST(dup(channel.reader));
    char buffer[8];
    pthread_t writer = thread_start(send_late, channel.writer);
    receive_byte(channel.reader);
    thread_join(writer);

    set_timeout(alias, SO_RCVTIMEO, TIMEOUT);
    CHECK_TIMES_OUT(read(channel.reader, buffer, 1));
    send_byte(channel.writer, 'x');
    await_events(channel.reader, POLLIN);
    CHECK_EQ(recv(channel.reader, buffer, sizeof buffer, MSG_WAITALL), 1);

    set_timeout(alias, SO_RCVTIMEO, 0);
    writer = thread_start(send_late, channel.writer);
    receive_byte(channel.reader);
    thread_join(writer);
}

CASE(send_timeout_returns_the_progress_and_then_fails)
{
    static char data[16 * MIB];
    Channel channel = socket_channel();
    make_first_thread();
    set_timeout(channel.writer, SO_SNDTIMEO, TIMEOUT);
    long count = MUST(write(channel.writer, data, sizeof data));
    CHECK_LT(count, sizeof data);
    CHECK_EQ(bytes_queued(channel.reader), count);
    CHECK_TIMES_OUT(write(channel.writer, data, sizeof data));
}

static int listener;

static void time_out_in_accept(long index UNUSED)
{
    CHECK_TIMES_OUT(accept(listener, NULL, NULL));
}

CASE(accept_times_out_and_passes_its_timeout_on)
{
    listener = listener_open();
    set_timeout(listener, SO_RCVTIMEO, TIMEOUT);
    crowd_run(SEVERAL, time_out_in_accept);
    listener_connect(listener);
    await_events(listener, POLLIN);
    int accepted = MUST(accept(listener, NULL, NULL));
    CHECK_TIMES_OUT(read(accepted, &(char){0}, 1));
}

static void accept_with_flags(long index)
{
    struct sockaddr_storage peer = {0};
    socklen_t size = sizeof peer;
    int flags = index % 2 ? SOCK_NONBLOCK | SOCK_CLOEXEC : 0;
    int fd = MUST(accept4(listener, (struct sockaddr *)&peer, &size, flags));
    CHECK(size == sizeof(struct sockaddr_in) && peer.ss_family == AF_INET);
    CHECK_EQ(fcntl(fd, F_GETFL) & O_NONBLOCK, flags ? O_NONBLOCK : 0);
    CHECK_EQ(fcntl(fd, F_GETFD), flags ? FD_CLOEXEC : 0);
    send_byte(fd, 'a');
}

static void accept_in_several_threads(long index UNUSED)
{
    crowd_run(SEVERAL, accept_with_flags);
}

/* Each connection makes the listener look ready to both processes, and one of them loses. */
CASE(processes_may_share_a_listener)
{
    listener = listener_open();
    pid_t rival = child_start(accept_in_several_threads, 0);
    Crowd crowd = crowd_start(SEVERAL, accept_with_flags);
    settle();
    for (int i = 0; i < 2 * SEVERAL; i++)
        CHECK_EQ(receive_byte(listener_connect(listener)), 'a');
    crowd_join(crowd);
    child_join(rival);
}

static void fail_to_accept(long index UNUSED)
{
    CHECK_ERRNO(accept(listener, NULL, NULL), EINVAL);
}

CASE(shutdown_ends_every_accept)
{
    listener = listener_open();
    Crowd crowd = crowd_start(SEVERAL, fail_to_accept);
    settle();
    MUST(shutdown(listener, SHUT_RDWR));
    crowd_join(crowd);
}

static struct sockaddr_storage address;
static socklen_t address_size = sizeof address;

static void connect_to_the_address(long index UNUSED)
{
    int fd = MUST(socket(address.ss_family, SOCK_STREAM, 0));
    MUST(connect(fd, (struct sockaddr *)&address, address_size));
    CHECK(!(fcntl(fd, F_GETFL) & O_NONBLOCK));
    MUST(getpeername(fd, &(struct sockaddr){0}, &(socklen_t){sizeof(struct sockaddr)}));
}

CASE(connect_waits_for_room_in_the_backlog)
{
    listener = MUST(socket(AF_UNIX, SOCK_STREAM, 0));
    MUST(bind(listener, &(struct sockaddr){.sa_family = AF_UNIX}, sizeof(sa_family_t)));
    MUST(listen(listener, 0));
    MUST(getsockname(listener, (struct sockaddr *)&address, &address_size));
    thread_run(connect_to_the_address, 0);
    Crowd crowd = crowd_start(SEVERAL, connect_to_the_address);
    settle();
    for (int i = 0; i < SEVERAL + 1; i++)
        MUST(accept(listener, NULL, NULL));
    crowd_join(crowd);
}

CASE(connect_reports_a_refusal)
{
    struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int deaf = MUST(socket(AF_INET, SOCK_STREAM, 0)), fd = MUST(socket(AF_INET, SOCK_STREAM, 0));
    make_first_thread();
    MUST(bind(deaf, (struct sockaddr *)&loopback, sizeof loopback));
    MUST(getsockname(deaf, (struct sockaddr *)&address, &address_size));
    CHECK_ERRNO(connect(fd, (struct sockaddr *)&address, address_size), ECONNREFUSED);
    MUST(listen(deaf, 1));
    connect_to_the_address(0);
}

static void expect_a_reset(long fd)
{
    CHECK_ERRNO(read((int)fd, &(char){0}, 1), ECONNRESET);
    CHECK_EQ(read((int)fd, &(char){0}, 1), 0);
}

CASE(reset_reaches_a_waiting_reader_once)
{
    Channel channel = tcp_channel();
    struct linger abruptly = {.l_onoff = true};
    pthread_t reader = thread_start(expect_a_reset, channel.reader);
    settle();
    MUST(setsockopt(channel.writer, SOL_SOCKET, SO_LINGER, &abruptly, sizeof abruptly));
    close(channel.writer);
    thread_join(reader);
}

static void receive_end_of_file(long fd)
{
    char byte;
    CHECK_EQ(recv((int)fd, &byte, 1, 0), 0);
}

static void check_shutdown_ends_receive(int fd)
{
    pthread_t reader = thread_start(receive_end_of_file, fd);
    settle();
    /* An unconnected socket is shut down in spite of the error. */
    CHECK(shutdown(fd, SHUT_RDWR) == 0 || errno == ENOTCONN);
    thread_join(reader);
}

CASE(shutdown_ends_a_udp_receive)
{
    struct sockaddr_in local = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = MUST(socket(AF_INET, SOCK_DGRAM, 0));
    MUST(bind(fd, (struct sockaddr *)&local, sizeof local));
    check_shutdown_ends_receive(fd);
}

CASE(shutdown_ends_a_unix_datagram_receive)
{
    int ends[2];
    MUST(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
    check_shutdown_ends_receive(ends[0]);
}

static char flood[32 * MIB];

static void send_until_shut_down(long fd)
{
    long count = send((int)fd, flood, sizeof flood, MSG_NOSIGNAL);
    CHECK_GE(count, 1);
    CHECK_LT(count, sizeof flood);
    CHECK_ERRNO(send((int)fd, flood, 1, MSG_NOSIGNAL), EPIPE);
}

static void check_shutdown_ends_send(int how)
{
    Channel channel = socket_channel();
    pthread_t writer = thread_start(send_until_shut_down, channel.writer);
    await_events(channel.reader, POLLIN);
    settle();
    MUST(shutdown(how == SHUT_WR ? channel.writer : channel.reader, how));
    thread_join(writer);
}

CASE(own_shutdown_ends_a_unix_send)
{
    check_shutdown_ends_send(SHUT_WR);
}

CASE(shutdown_by_the_peer_ends_a_unix_send)
{
    check_shutdown_ends_send(SHUT_RD);
}

static void drain_flood_late(long fd)
{
    settle();
    drain((int)fd, 1 + sizeof flood);
}

CASE(message_in_the_error_queue_does_not_end_a_send)
{
    Channel channel = tcp_channel();
    int stamps =
        SOF_TIMESTAMPING_TX_SOFTWARE | SOF_TIMESTAMPING_SOFTWARE | SOF_TIMESTAMPING_OPT_TSONLY;
    MUST(setsockopt(channel.writer, SOL_SOCKET, SO_TIMESTAMPING, &stamps, sizeof stamps));
    send_byte(channel.writer, 'x');
    CHECK_EQ(await_events(channel.writer, 0), POLLERR);
    pthread_t reader = thread_start(drain_flood_late, channel.reader);
    CHECK_EQ(send(channel.writer, flood, sizeof flood, 0), sizeof flood);
    thread_join(reader);
}

CASE(negative_timeout_fails_at_once)
{
    make_first_thread();
    Channel channel = tcp_channel();
    int alias = MUST(dup(channel.reader));
    MUST(setsockopt(alias, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){-1, 0},
                    sizeof(struct timeval)));
    CHECK_ERRNO(read(alias, &(char){0}, 1), EAGAIN);
    CHECK_ERRNO(read(channel.reader, &(char){0}, 1), EAGAIN);
    set_timeout(alias, SO_RCVTIMEO, 0);
    pthread_t writer = thread_start(send_late, channel.writer);
    receive_byte(channel.reader);
    thread_join(writer);
}

enum { HELPINGS = 40, HELPING = 256 * KIB };

static void read_steadily(long fd)
{
    for (int i = 0; i < HELPINGS; i++, nap(TIMEOUT))
        drain((int)fd, HELPING);
}

CASE(unix_send_timeout_limits_each_stall)
{
    static char data[HELPINGS * HELPING];
    Channel channel = socket_channel();
    pthread_t reader = thread_start(read_steadily, channel.reader);
    set_timeout(channel.writer, SO_SNDTIMEO, TIMEOUT * HELPINGS * 3 / 4);
    CHECK_EQ(write(channel.writer, data, sizeof data), sizeof data);
    thread_join(reader);
}

CASE(write_that_connects_reports_a_refusal)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int deaf = MUST(socket(AF_INET, SOCK_STREAM, 0)), on = true;
    MUST(bind(deaf, (struct sockaddr *)&address, sizeof address));
    MUST(getsockname(deaf, (struct sockaddr *)&address, &(socklen_t){sizeof address}));
    make_first_thread();
    for (int use_alias = 0; use_alias < 2; use_alias++) {
        int fd = MUST(socket(AF_INET, SOCK_STREAM, 0));
        require(!setsockopt(fd, IPPROTO_TCP, TCP_FASTOPEN_CONNECT, &on, sizeof on) &&
                    !setsockopt(fd, IPPROTO_TCP, TCP_FASTOPEN_NO_COOKIE, &on, sizeof on) &&
                    !connect(fd, (struct sockaddr *)&address, sizeof address),
                "TCP Fast Open");
        CHECK_ERRNO(send(use_alias ? MUST(dup(fd)) : fd, "x", 1, MSG_NOSIGNAL), ECONNREFUSED);
    }
}

/* With the request unread, the close resets the connection. */
static void reply_in_halves_and_reset(long fd)
{
    send_byte((int)fd, 'a');
    settle();
    send_byte((int)fd, 'b');
    MUST(close((int)fd));
}

CASE(msg_waitall_takes_all_that_came_before_a_reset)
{
    for (int round = 0; round < 6; round++) {
        Channel channel = round % 2 ? tcp_channel() : socket_channel();
        char reply[2];
        setsockopt(channel.writer, IPPROTO_TCP, TCP_NODELAY, &(int){true}, sizeof(int));
        send_byte(channel.reader, '?');
        pthread_t server = thread_start(reply_in_halves_and_reset, channel.writer);
        CHECK_EQ(recv(channel.reader, reply, sizeof reply, MSG_WAITALL), sizeof reply);
        thread_join(server);
    }
}

CASE(msg_waitall_stops_at_the_urgent_mark)
{
    Channel channel = tcp_channel();
    char bytes[4];
    make_first_thread();
    CHECK_EQ(send(channel.writer, "ab!", 3, MSG_OOB), 3);
    CHECK_EQ(send(channel.writer, "cd", 2, 0), 2);
    await_events(channel.reader, POLLPRI);
    CHECK_EQ(recv(channel.reader, bytes, sizeof bytes, MSG_WAITALL), 2);
}

/* The first wait leaves the socket watched, after which a short read may count as the last. */
CASE(read_goes_on_past_the_mark_of_a_byte_that_was_taken)
{
    Channel channel = tcp_channel();
    char bytes[8];
    make_first_thread();
    for (int flags = 0; flags <= MSG_WAITALL; flags += MSG_WAITALL) {
        CHECK_EQ(send(channel.writer, "ab!", 3, MSG_OOB), 3);
        CHECK_EQ(send(channel.writer, "cd", 2, 0), 2);
        await_events(channel.reader, POLLPRI);
        CHECK_EQ(recv(channel.reader, bytes, 1, MSG_OOB), 1);
        CHECK_EQ(poll(&(struct pollfd){channel.reader, POLLRDHUP, 0}, 1, 50), 0);
        CHECK_EQ(recv(channel.reader, bytes, sizeof bytes, flags), 2);
        CHECK_EQ(read(channel.reader, bytes, sizeof bytes), 2);
    }
}

CASE(accept_refuses_bad_flags_without_a_client)
{
    make_first_thread();
    CHECK_ERRNO(accept4(listener_open(), NULL, NULL, 1), EINVAL);
}

typedef union Credentials {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(struct ucred))];
} Credentials;

static void send_as_nobody(long fd)
{
    static char data[MIB];
    Credentials control = {.header = {CMSG_LEN(sizeof(struct ucred)), SOL_SOCKET, SCM_CREDENTIALS}};
    memcpy(CMSG_DATA(&control.header), &(struct ucred){getpid(), NOBODY, NOBODY},
           sizeof(struct ucred));
    struct msghdr message = {NULL, 0, &(struct iovec){data, MIB}, 1, &control, sizeof control, 0};
    CHECK_EQ(sendmsg((int)fd, &message, 0), MIB);
}

CASE(credentials_go_with_all_of_a_large_message)
{
    static char data[MIB];
    require(geteuid() == 0, "root");
    Channel channel = socket_channel();
    MUST(setsockopt(channel.reader, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)));
    pthread_t sender = thread_start(send_as_nobody, channel.writer);
    settle();
    for (long left = MIB; left;) {
        Credentials control;
        struct ucred seen;
        struct msghdr message = {NULL,           0, &(struct iovec){data, MIB}, 1, &control,
                                 sizeof control, 0};
        left -= MUST(recvmsg(channel.reader, &message, 0));
        memcpy(&seen, CMSG_DATA(&control.header), sizeof seen);
        CHECK_EQ(seen.uid, NOBODY);
    }
    thread_join(sender);
}
