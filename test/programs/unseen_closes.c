/* Descriptors that io_uring closes, and whose numbers then go to other files. */
#include "support/common.h"

#include <linux/io_uring.h>

static struct io_uring_params layout;
static int ring;

static void open_ring(long unused UNUSED)
{
    ring = (int)syscall(SYS_io_uring_setup, 1, &layout);
    require(ring >= 0, "io_uring");
}

static void close_by_ring(long fd)
{
    int rights = PROT_READ | PROT_WRITE;
    char *queues = MUST(mmap(NULL, PAGE, rights, MAP_SHARED, ring, IORING_OFF_SQ_RING));
    struct io_uring_sqe *request =
        MUST(mmap(NULL, PAGE, rights, MAP_SHARED, ring, IORING_OFF_SQES));
    *request = (struct io_uring_sqe){.opcode = IORING_OP_CLOSE, .fd = (int)fd};
    ++*(atomic_uint *)(queues + layout.sq_off.tail);
    CHECK_EQ(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0), 1);
    CHECK_ERRNO(fcntl((int)fd, F_GETFD), EBADF);
}

static void take_byte(long fd)
{
    CHECK_EQ(receive_byte((int)fd), 'x');
}

static void wait_once(int reader, int writer)
{
    pthread_t thread = thread_start(take_byte, reader);
    settle();
    send_byte(writer, 'x');
    thread_join(thread);
}

/* dup shows weft nothing of the file. */
static void pass_number_through_every_kind(void)
{
    Channel channels[] = {socket_channel(), tcp_channel(),  pipe_channel(),
                          socket_channel(), pipe_channel(), pipe_channel()};
    int number = MUST(dup(channels[0].reader));
    for (long i = 0; i < COUNT_OF(channels); i++) {
        wait_once(number, channels[i].writer);
        wait_once(number, channels[i].writer);
        thread_run(close_by_ring, number);
        CHECK_EQ(dup(channels[(i + 1) % COUNT_OF(channels)].reader), number);
    }
    wait_once(number, channels[0].writer);
    thread_run(close_by_ring, number);
    CHECK_EQ(file_open(0), number);
    send_byte(number, 'x');
}

CASE(number_serves_the_next_file)
{
    thread_run(open_ring, 0);
    pass_number_through_every_kind();
}

CASE(ring_may_be_older_than_the_first_thread)
{
    open_ring(0);
    make_first_thread();
    pass_number_through_every_kind();
}
