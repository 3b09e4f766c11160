/* Descriptors that are closed or replaced, during a wait or between two. */
#include "support/common.h"

#include <sys/resource.h>

static Channel channel;

static void take_byte(long expected)
{
    CHECK_EQ(receive_byte(channel.reader), expected);
}

/* Once its first byte is taken, the call is certainly in progress. */
static void take_two_bytes(long fd)
{
    char bytes[3] = "";
    CHECK_EQ(recv((int)fd, bytes, 2, MSG_WAITALL), 2);
    CHECK(strcmp(bytes, "ab") == 0);
}

static pthread_t start_receiving(void)
{
    channel = socket_channel();
    pthread_t reader = thread_start(take_two_bytes, channel.reader);
    send_byte(channel.writer, 'a');
    AWAIT(bytes_queued(channel.reader) == 0);
    settle();
    return reader;
}

/* The file lives as long as the call, and no longer. */
static void finish_receiving(pthread_t reader)
{
    settle();
    send_byte(channel.writer, 'b');
    thread_join(reader);
    CHECK(await_events(channel.writer, 0) & POLLHUP);
}

CASE(call_keeps_its_file_across_close)
{
    pthread_t reader = start_receiving();
    MUST(close(channel.reader));
    CHECK_ERRNO(fcntl(channel.reader, F_GETFD), EBADF);
    Channel successor = socket_channel();
    CHECK_EQ(successor.reader, channel.reader);
    send_byte(successor.writer, 's');
    finish_receiving(reader);
    take_byte('s');
}

static void close_with_a_full_table(rlim_t hard_limit)
{
    MUST(setrlimit(RLIMIT_NOFILE, &(struct rlimit){128, hard_limit}));
    pthread_t reader = start_receiving();
    while (dup(STDIN_FILENO) != -1)
        continue;
    MUST(close(channel.reader));
    CHECK_EQ(dup(STDIN_FILENO), channel.reader);
    finish_receiving(reader);
}

CASE(call_keeps_its_file_at_the_soft_limit)
{
    close_with_a_full_table(256);
}

CASE(call_keeps_its_file_at_the_hard_limit)
{
    drop_root();
    close_with_a_full_table(128);
}

static atomic_long bytes_taken;

static void take_bytes(long count)
{
    for (; bytes_taken < count; bytes_taken++)
        take_byte('x');
}

/* A thread that keeps waiting alone comes to make the plain blocking call. */
CASE(lone_waiter_keeps_its_file_at_the_hard_limit)
{
    enum { WAITS = 20 };
    drop_root();
    MUST(setrlimit(RLIMIT_NOFILE, &(struct rlimit){128, 128}));
    channel = socket_channel();
    pthread_t reader = thread_start(take_bytes, WAITS);
    while (dup(STDIN_FILENO) != -1)
        continue;
    for (long i = 1; i < WAITS; i++) {
        burn(MS);
        send_byte(channel.writer, 'x');
        while (bytes_taken < i)
            continue;
    }
    settle();
    MUST(close(channel.reader));
    CHECK_EQ(dup(STDIN_FILENO), channel.reader);
    settle();
    send_byte(channel.writer, 'x');
    thread_join(reader);
}

CASE(file_that_a_call_keeps_takes_no_descriptor)
{
    enum { LIMIT = 128 };
    MUST(setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, 2L * LIMIT}));
    pthread_t reader = start_receiving();
    MUST(close(channel.reader));
    while (dup(STDIN_FILENO) != -1)
        continue;
    for (int fd = 0; fd < LIMIT; fd++)
        MUST(fcntl(fd, F_GETFD));
    finish_receiving(reader);
}

CASE(call_keeps_its_file_across_dup2)
{
    Channel successor = socket_channel();
    pthread_t reader = start_receiving();
    send_byte(successor.writer, 's');
    MUST(dup2(successor.reader, channel.reader));
    finish_receiving(reader);
    take_byte('s');
}

CASE(call_keeps_its_file_across_close_range)
{
    pthread_t reader = start_receiving();
    MUST(close_range(channel.reader, channel.reader, 0));
    finish_receiving(reader);
}

static void write_much(long fd)
{
    static char data[MIB];
    CHECK_EQ(write((int)fd, data, sizeof data), sizeof data);
}

CASE(write_finishes_after_its_descriptor_is_closed)
{
    channel = pipe_channel();
    pthread_t writer = thread_start(write_much, channel.writer);
    await_events(channel.reader, POLLIN);
    MUST(close(channel.writer));
    drain(channel.reader, MIB);
    thread_join(writer);
    CHECK_EQ(read(channel.reader, &(char){0}, 1), 0);
}

static void expect_the_end(long index UNUSED)
{
    CHECK_EQ(read(channel.reader, &(char){0}, 1), 0);
}

CASE(end_of_file_reaches_every_reader)
{
    for (int way = 0; way < 3; way++) {
        channel = way ? socket_channel() : pipe_channel();
        Crowd crowd = crowd_start(SEVERAL, expect_the_end);
        settle();
        MUST(way < 2 ? close(channel.writer) : shutdown(channel.reader, SHUT_RD));
        crowd_join(crowd);
    }
}

/* EAGAIN is right only if the call began after the change of mode. */
static void expect_the_end_unless_late(long index UNUSED)
{
    long result = read(channel.reader, &(char){0}, 1);
    CHECK(result == 0 || (result == -1 && errno == EAGAIN));
}

CASE(shutdown_ends_a_datagram_read_after_a_change_of_mode)
{
    int ends[2];
    MUST(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
    channel = (Channel){ends[0], ends[1]};
    pthread_t reader = thread_start(expect_the_end_unless_late, 0);
    settle();
    MUST(fcntl(channel.reader, F_SETFL, O_NONBLOCK));
    MUST(shutdown(channel.reader, SHUT_RD));
    thread_join(reader);
}

static void wait_once(void)
{
    pthread_t reader = thread_start(take_byte, 'x');
    nap(MS);
    send_byte(channel.writer, 'x');
    thread_join(reader);
}

static void close_behind_stdio(int fd)
{
    fclose(fdopen(fd, "r"));
}

CASE(number_may_be_reused_for_another_kind_of_file)
{
    static Channel (*const kinds[])(void) = {socket_channel, pipe_channel};
    for (int round = 0; round < 12; round++) {
        channel = kinds[round % 2]();
        MUST(dup2(channel.reader, 100)); /* so that the old file outlives its number */
        wait_once();
        if (round % 3 == 0)
            close_behind_stdio(channel.reader);
        else if (round % 3 == 1)
            CHECK_EQ(inline_call(SYS_close, channel.reader, 0, 0, 0), 0);
        else
            MUST(close_range(channel.reader, channel.reader, 0));
        close(channel.writer);
        CHECK_EQ(file_open(1), channel.reader);
        take_byte(0);
        close(channel.reader);
    }
}

CASE(closing_everything_leaves_waits_working)
{
    for (int way = 0; way < 3; way++) {
        channel = pipe_channel();
        wait_once();
        if (way == 0)
            MUST(close_range(3, ~0U, 0));
        else if (way == 1)
            MUST(close_range(3, ~0U, CLOSE_RANGE_CLOEXEC));
        else
            closefrom(3);
    }
    channel = pipe_channel();
    CHECK_EQ(channel.reader, 3);
    wait_once();
}

static void write_until_it_fails(long error)
{
    MUST(fcntl(channel.writer, F_SETFL, O_NONBLOCK));
    while (write(channel.writer, (char[KIB]){0}, KIB) > 0)
        continue;
    MUST(fcntl(channel.writer, F_SETFL, 0));
    announce_call();
    CHECK_ERRNO(write(channel.writer, "x", 1), error);
}

CASE(blocked_writer_on_a_unix_socket_gets_no_sigpipe)
{
    for (int closes = 0; closes < 2; closes++) {
        channel = socket_channel();
        pthread_t writer = start_blocked(write_until_it_fails, closes ? ECONNRESET : EPIPE);
        MUST(closes ? close(channel.reader) : shutdown(channel.reader, SHUT_RD));
        thread_join(writer);
    }
}

CASE(signal_shows_a_pipe_writer_the_change_of_mode)
{
    handle(SIGUSR1, do_nothing, 0);
    channel = pipe_channel();
    pthread_t writer = start_blocked(write_until_it_fails, EAGAIN);
    MUST(fcntl(channel.writer, F_SETFL, O_NONBLOCK));
    CHECK_EQ(pthread_kill(writer, SIGUSR1), 0);
    thread_join(writer);
}

static void write_more_than_fits(long capacity)
{
    static char data[4 * MIB];
    announce_call();
    CHECK_EQ(write(channel.writer, data, sizeof data), 2 * capacity);
}

CASE(room_shows_a_pipe_writer_the_change_of_mode)
{
    static char data[MIB];
    channel = pipe_channel();
    long capacity = MUST(fcntl(channel.writer, F_GETPIPE_SZ));
    pthread_t writer = start_blocked(write_more_than_fits, capacity);
    AWAIT(bytes_queued(channel.reader) == capacity);
    MUST(fcntl(channel.writer, F_SETFL, O_NONBLOCK));
    CHECK_EQ(read(channel.reader, data, capacity), capacity);
    thread_join(writer);
}

static void select_closed_and_ready(long alarm)
{
    int idle = pipe_channel().reader;
    fd_set readable = {0}, unusual = {0};
    FD_SET(channel.reader, &readable);
    FD_SET(channel.reader, &unusual);
    FD_SET(alarm, &readable);
    FD_SET(alarm, &unusual);
    FD_SET(idle, &readable);
    announce_call();
    CHECK_EQ(select(idle + 1, &readable, NULL, &unusual, NULL), 3);
    CHECK(FD_ISSET(channel.reader, &readable) && FD_ISSET(channel.reader, &unusual));
    CHECK(FD_ISSET(alarm, &readable) && !FD_ISSET(alarm, &unusual) && !FD_ISSET(idle, &readable));
    FD_SET(idle, &readable);
    CHECK_ERRNO(select(idle + 1, &readable, NULL, NULL, NULL), EBADF);
}

CASE(select_counts_what_was_closed_during_its_wait_as_ready)
{
    channel = socket_channel();
    Channel alarm = pipe_channel();
    pthread_t selector = start_blocked(select_closed_and_ready, alarm.reader);
    MUST(close(channel.reader));
    send_byte(alarm.writer, '!');
    thread_join(selector);
}

/* EAGAIN is right only if the call began after the change of mode. */
static void accept_in_vain(long listener)
{
    CHECK(accept((int)listener, NULL, NULL) == -1 && (errno == EINVAL || errno == EAGAIN));
}

CASE(shutdown_ends_an_accept_after_a_change_of_mode)
{
    struct sockaddr any_free_name = {.sa_family = AF_UNIX};
    int listener = MUST(socket(AF_UNIX, SOCK_STREAM, 0));
    MUST(bind(listener, &any_free_name, sizeof any_free_name.sa_family));
    MUST(listen(listener, 1));
    pthread_t acceptor = thread_start(accept_in_vain, listener);
    settle();
    MUST(fcntl(listener, F_SETFL, O_NONBLOCK));
    MUST(shutdown(listener, SHUT_RD));
    thread_join(acceptor);
}
