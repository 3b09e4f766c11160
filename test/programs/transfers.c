/* How much a blocking read or write moves. */
#include "support/common.h"

#include <sys/sendfile.h>
#include <sys/uio.h>

enum { SIZE = 4 * MIB };
static char sent[SIZE], received[SIZE];
static Channel channel;

static Channel fifo_channel(void)
{
    int fifo = fifo_create(), reader = MUST(reopen(fifo, O_RDWR));
    return (Channel){reader, MUST(reopen(fifo, O_WRONLY))};
}

static Channel (*const kinds[])(void) = {socket_channel, tcp_channel, pipe_channel, fifo_channel};
enum { SOCKET_KINDS = 2, ALL_KINDS = COUNT_OF(kinds) };

static void read_piecemeal(long index UNUSED)
{
    for (long done = 0, count; done < SIZE; done += count)
        CHECK_GE(count = read(channel.reader, received + done, SIZE - done), 1);
}

static void check_transfer(int kind_count, Body *writer, Body *reader)
{
    for (long i = 0; i < SIZE; i++)
        sent[i] = (char)(i % 251);
    for (int kind = 0; kind < kind_count; kind++) {
        dprintf(STDOUT_FILENO, "kind %d\n", kind);
        channel = kinds[kind]();
        memset(received, 0, SIZE);
        pthread_t thread = thread_start(writer, 0);
        reader(0);
        thread_join(thread);
        CHECK(memcmp(sent, received, SIZE) == 0);
    }
}

static void write_at_once(long index UNUSED)
{
    CHECK_EQ(write(channel.writer, sent, SIZE), SIZE);
}

CASE(write_finishes_whole)
{
    check_transfer(ALL_KINDS, write_at_once, read_piecemeal);
}

#define PIECES_OF(data)                          \
    {                                            \
        {data, 1}, {NULL, 0}, {(data) + 1, MIB}, \
        {                                        \
            (data) + 1 + MIB, SIZE - MIB - 1     \
        }                                        \
    }

static void write_pieces(long index UNUSED)
{
    struct iovec pieces[] = PIECES_OF(sent), original[] = PIECES_OF(sent);
    CHECK_EQ(writev(channel.writer, pieces, COUNT_OF(pieces)), SIZE);
    CHECK(memcmp(pieces, original, sizeof pieces) == 0);
}

CASE(writev_finishes_whole_and_keeps_its_vector)
{
    check_transfer(ALL_KINDS, write_pieces, read_piecemeal);
}

static void receive_all(long index UNUSED)
{
    CHECK_EQ(recv(channel.reader, received, SIZE, MSG_WAITALL), SIZE);
}

static void receive_all_pieces(long index UNUSED)
{
    struct iovec pieces[] = PIECES_OF(received);
    struct msghdr message = {.msg_iov = pieces, .msg_iovlen = COUNT_OF(pieces)};
    CHECK_EQ(recvmsg(channel.reader, &message, MSG_WAITALL), SIZE);
}

CASE(msg_waitall_fills_the_buffer)
{
    check_transfer(SOCKET_KINDS, write_at_once, receive_all);
    check_transfer(SOCKET_KINDS, write_at_once, receive_all_pieces);
}

static void send_a_file(long index UNUSED)
{
    int file = file_open(0);
    CHECK_EQ(write(file, sent, SIZE), SIZE);
    for (off_t offset = 0; offset < SIZE;)
        CHECK_GE(sendfile(channel.writer, file, &offset, SIZE - offset), 1);
}

CASE(sendfile_waits_for_room)
{
    check_transfer(ALL_KINDS, send_a_file, read_piecemeal);
}

static void trickle_and_close(long count)
{
    for (long i = 0; i < count; i++) {
        nap(2 * MS);
        send_byte(channel.writer, (char)('a' + i));
    }
    close(channel.writer);
}

CASE(msg_waitall_may_peek_and_stops_at_the_end)
{
    channel = tcp_channel();
    pthread_t writer = thread_start(trickle_and_close, 5);
    CHECK_EQ(recv(channel.reader, received, 3, MSG_WAITALL | MSG_PEEK), 3);
    CHECK(strcmp(received, "abc") == 0);
    CHECK_EQ(recv(channel.reader, received, 100, MSG_WAITALL), 5);
    CHECK(strcmp(received, "abcde") == 0);
    thread_join(writer);
}

CASE(read_waits_for_the_low_water_mark)
{
    channel = tcp_channel();
    MUST(setsockopt(channel.reader, SOL_SOCKET, SO_RCVLOWAT, &(int){4}, sizeof(int)));
    pthread_t writer = thread_start(trickle_and_close, 4);
    CHECK_EQ(read(channel.reader, received, 100), 4);
    thread_join(writer);
}

CASE(msg_waitall_takes_one_datagram)
{
    int ends[2];
    MUST(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
    channel = (Channel){ends[0], ends[1]};
    pthread_t writer = thread_start(trickle_and_close, 2);
    CHECK_EQ(recv(channel.reader, received, 100, MSG_WAITALL), 1);
    CHECK_EQ(recv(channel.reader, received, 100, MSG_WAITALL), 1);
    thread_join(writer);
}

CASE(recvmmsg_waits_for_every_message)
{
    int ends[2];
    struct iovec piece = {received, 100};
    struct mmsghdr messages[3];
    for (int i = 0; i < 3; i++)
        messages[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &piece, .msg_iovlen = 1}};
    MUST(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
    channel = (Channel){ends[0], ends[1]};
    pthread_t writer = thread_start(trickle_and_close, 3);
    CHECK_EQ(recvmmsg(channel.reader, messages, 3, 0, NULL), 3);
    CHECK(messages[2].msg_len == 1 && received[0] == 'c');
    thread_join(writer);
}

typedef union {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
} Control;

static void send_with_a_descriptor(long index UNUSED)
{
    Control control = {.space = ""}; /* It names stdin. */
    control.header = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    struct msghdr message = {NULL, 0, &(struct iovec){sent, SIZE}, 1, &control, sizeof control, 0};
    CHECK_EQ(sendmsg(channel.writer, &message, 0), SIZE);
}

static void receive_one_descriptor(long index UNUSED)
{
    int descriptors = 0;
    for (long done = 0; done < SIZE;) {
        struct iovec rest = {received + done, SIZE - done};
        struct msghdr message = {NULL, 0, &rest, 1, &(Control){.space = ""}, sizeof(Control), 0};
        done += MUST(recvmsg(channel.reader, &message, 0));
        descriptors += message.msg_controllen > 0;
    }
    CHECK_EQ(descriptors, 1);
}

CASE(long_sendmsg_passes_its_descriptor_once)
{
    check_transfer(1, send_with_a_descriptor, receive_one_descriptor);
}

enum { RECORDS = 100, RECORD = PIPE_BUF - 1 };

static void write_records(long index)
{
    char record[RECORD];
    memset(record, (int)index, RECORD);
    for (int i = 0; i < RECORDS; i++)
        CHECK_EQ(write(channel.writer, record, RECORD), RECORD);
}

CASE(small_pipe_writes_never_interleave)
{
    channel = pipe_channel();
    Crowd crowd = crowd_start(SEVERAL, write_records);
    for (int i = 0; i < SEVERAL * RECORDS; i++) {
        CHECK_EQ(read(channel.reader, received, RECORD), RECORD);
        CHECK(memcmp(received, received + 1, RECORD - 1) == 0);
    }
    crowd_join(crowd);
}

CASE(pipe_still_blocks_after_a_splice)
{
    Channel source = pipe_channel();
    make_first_thread();
    channel = pipe_channel();
    send_byte(source.writer, 's');
    CHECK_EQ(splice(source.reader, NULL, channel.writer, NULL, 1, 0), 1);
    CHECK_EQ(receive_byte(channel.reader), 's');
    pthread_t writer = thread_start(trickle_and_close, 1);
    CHECK_EQ(receive_byte(channel.reader), 'a');
    thread_join(writer);
}

CASE(half_cached_file_is_read_whole)
{
    FILE *file = tmpfile();
    CHECK(file);
    make_first_thread();
    CHECK_EQ(write(fileno(file), sent, SIZE), SIZE);
    MUST(fsync(fileno(file)));
    CHECK_EQ(posix_fadvise(fileno(file), SIZE / 2, SIZE / 2, POSIX_FADV_DONTNEED), 0);
    MUST(lseek(fileno(file), 0, SEEK_SET));
    CHECK_EQ(read(fileno(file), received, SIZE), SIZE);
}

CASE(empty_transfers_do_not_wait)
{
    make_first_thread();
    for (int kind = 0; kind < ALL_KINDS; kind++) {
        channel = kinds[kind]();
        CHECK_EQ(write(channel.writer, sent, 0), 0);
        CHECK_EQ(read(channel.reader, received, 0), 0);
    }
}

static void writev_until_broken(long fd)
{
    block(SIGPIPE);
    send_byte((int)fd, 'x');
    long count = writev((int)fd, &(struct iovec){sent, SIZE}, 1);
    CHECK_GE(count, 1);
    CHECK_LT(count, SIZE);
    CHECK(is_pending(SIGPIPE));
}

CASE(short_writev_to_a_broken_fifo_raises_sigpipe)
{
    int fifo = fifo_create(), reader = MUST(reopen(fifo, O_RDONLY | O_NONBLOCK));
    pthread_t writer = thread_start(writev_until_broken, MUST(reopen(fifo, O_WRONLY)));
    AWAIT(bytes_queued(reader) > 1);
    settle();
    MUST(close(reader));
    thread_join(writer);
    CHECK(!is_pending(SIGPIPE));
}

enum { MESSAGES = 20000, MESSAGE_SIZE = 100 };

static Channel busy;

static void write_messages(long index)
{
    char message[MESSAGE_SIZE];
    memset(message, (int)index, sizeof message);
    for (int i = 0; i < MESSAGES / SEVERAL; i++)
        CHECK_EQ(write(busy.writer, message, sizeof message), sizeof message);
}

static void read_messages(long index)
{
    char message[MESSAGE_SIZE];
    struct iovec vector = {message, sizeof message};
    for (int i = 0; i < MESSAGES / SEVERAL; i++) {
        CHECK_EQ(index % 2 ? readv(busy.reader, &vector, 1)
                           : read(busy.reader, message, sizeof message),
                 sizeof message);
        CHECK(!memcmp(message, message + 1, sizeof message - 1));
    }
}

/* weft guesses how full a busy pipe is, and readv goes uncounted. */
CASE(a_busy_pipe_works_whatever_it_is_thought_to_hold)
{
    busy = pipe_channel();
    Crowd writers = crowd_start(SEVERAL, write_messages);
    crowd_run(SEVERAL, read_messages);
    crowd_join(writers);
    CHECK_EQ(bytes_queued(busy.reader), 0);
}
