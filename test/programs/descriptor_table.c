/* The table of descriptors, and the flags of their files, are the program's alone. */
#include "support/common.h"

#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/stat.h>

enum { LIMIT = 512 };
static Channel channel;

static void take_byte(long fd)
{
    CHECK_EQ(receive_byte((int)fd), 'x');
}

static void wait_once(void)
{
    pthread_t reader = thread_start(take_byte, channel.reader);
    settle();
    send_byte(channel.writer, 'x');
    thread_join(reader);
}

static void start_with_a_small_table(void)
{
    drop_root(); /* or weft could keep its descriptors beyond the limit */
    MUST(setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, LIMIT}));
    channel = pipe_channel();
    wait_once();
}

CASE(unused_numbers_look_closed)
{
    start_with_a_small_table();
    for (int fd = channel.writer + 1; fd < 2 * LIMIT; fd++) {
        struct pollfd entry = {.fd = fd};
        CHECK_ERRNO(fcntl(fd, F_GETFD), EBADF);
        CHECK_ERRNO(fstat(fd, &(struct stat){0}), EBADF);
        CHECK_ERRNO(dup(fd), EBADF);
        CHECK_ERRNO(write(fd, &(long){1}, sizeof(long)), EBADF);
        CHECK(poll(&entry, 1, 0) == 1 && entry.revents == POLLNVAL);
        CHECK_ERRNO(close(fd), EBADF);
    }
    wait_once();
}

CASE(lowest_free_number_comes_next)
{
    start_with_a_small_table();
    for (int fd = channel.writer + 1; fd < LIMIT / 2; fd++)
        CHECK_EQ(dup(STDIN_FILENO), fd);
}

CASE(dup2_may_take_any_number)
{
    start_with_a_small_table();
    pthread_t reader = thread_start(take_byte, channel.reader);
    for (int fd = LIMIT - 1; fd > channel.writer; fd--) {
        CHECK_EQ(dup2(STDIN_FILENO, fd), fd);
        CHECK_EQ(read(fd, &(char){0}, 1), 0);
        MUST(close(fd));
    }
    send_byte(channel.writer, 'x');
    thread_join(reader);
}

CASE(waits_work_when_the_table_is_full)
{
    start_with_a_small_table();
    channel = socket_channel();
    while (dup(STDIN_FILENO) != -1)
        continue;
    CHECK_EQ(errno, EMFILE);
    wait_once();
}

CASE(every_number_below_a_raised_limit_can_be_opened)
{
    MUST(setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT / 2, 2L * LIMIT}));
    channel = pipe_channel();
    wait_once();
    MUST(setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, 2L * LIMIT}));
    while (dup(STDIN_FILENO) != -1)
        continue;
    for (int fd = 0; fd < LIMIT; fd++)
        MUST(fcntl(fd, F_GETFD));
    wait_once();
}

static atomic_bool is_done;

static void take_upper_numbers(void)
{
    for (int fd = LIMIT / 2; fd < LIMIT; fd++)
        MUST(dup2(STDIN_FILENO, fd));
}

static void read_until_closed(long fd)
{
    (void)!read((int)fd, &(char){0}, 1);
}

/* With the upper numbers taken, weft keeps each file open for its reader beyond the limit. */
static void close_under_readers(long unused UNUSED)
{
    take_upper_numbers();
    while (!is_done) {
        Channel own = pipe_channel();
        pthread_t reader = thread_start(read_until_closed, own.reader);
        sched_yield();
        close(own.reader);
        close(own.writer);
        thread_join(reader);
    }
}

static bool has_small_limit(void)
{
    struct rlimit limit;
    return !getrlimit(RLIMIT_NOFILE, &limit) && limit.rlim_cur == LIMIT;
}

static int report_limit(void *unused UNUSED)
{
    return !has_small_limit();
}

CASE(limit_stays_as_it_was_set)
{
    static char stack[LARGEST_PAGE];
    MUST(setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, 2L * LIMIT}));
    pthread_t closer = thread_start(close_under_readers, 0);
    for (int round = 0; round < MANY; round++) {
        child_join(MUST(
            clone(report_limit, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL)));
        for (int look = 0; look < MANY; look++)
            CHECK(has_small_limit());
    }
    is_done = true;
    thread_join(closer);
}

static void open_beyond_the_limit(long unused UNUSED)
{
    while (!is_done) {
        CHECK_ERRNO(fcntl(STDIN_FILENO, F_DUPFD, LIMIT), EINVAL);
        sched_yield();
    }
}

CASE(no_thread_ever_gets_a_number_beyond_the_limit)
{
    MUST(setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, 2L * LIMIT}));
    take_upper_numbers();
    pthread_t opener = thread_start(open_beyond_the_limit, 0);
    for (int round = 0; round < MANY; round++) {
        Channel own = pipe_channel();
        pthread_t reader = thread_start(read_until_closed, own.reader);
        nap(MS);
        close(own.reader);
        close(own.writer);
        thread_join(reader);
    }
    is_done = true;
    thread_join(opener);
    CHECK_ERRNO(waitpid(-1, NULL, __WALL), ECHILD);
}

enum { COUNT = 3 * FD_SETSIZE };

static void allow_thousands(void)
{
    struct rlimit limit;
    MUST(getrlimit(RLIMIT_NOFILE, &limit));
    require(limit.rlim_max >= COUNT + MANY, "room for thousands of descriptors");
    limit.rlim_cur = limit.rlim_max;
    MUST(setrlimit(RLIMIT_NOFILE, &limit));
}

static int pass_descriptor(Channel channel, int fd)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)];
    struct cmsghdr *header = (struct cmsghdr *)control;
    *header = (struct cmsghdr){CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &fd, sizeof fd);
    struct msghdr message = {.msg_iov = &(struct iovec){&fd, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    MUST(sendmsg(channel.writer, &message, 0));
    MUST(recvmsg(channel.reader, &message, 0));
    memcpy(&fd, CMSG_DATA(header), sizeof fd);
    return fd;
}

CASE(received_numbers_come_in_order)
{
    allow_thousands();
    make_first_thread();
    Channel channel = socket_channel();
    for (int fd = MUST(dup(STDIN_FILENO)); fd < COUNT; fd++)
        CHECK_EQ(pass_descriptor(channel, STDIN_FILENO), fd + 1);
}

/* weft's own start low, and must keep ahead. */
CASE(numbers_come_in_order_however_many_are_open)
{
    allow_thousands();
    Channel channel = pipe_channel();
    pthread_t reader = thread_start(read_until_closed, channel.reader);
    CHECK_EQ(fcntl(STDIN_FILENO, F_DUPFD, FD_SETSIZE), FD_SETSIZE);
    close(FD_SETSIZE);
    for (int fd = MUST(dup(STDIN_FILENO)); fd < COUNT; fd++)
        CHECK_EQ(fd % 2 ? open("/", O_RDONLY) : socket(AF_UNIX, SOCK_STREAM, 0), fd + 1);
    close(channel.writer);
    thread_join(reader);
}

static long select_at_once(int count, fd_set *readers)
{
    return select(count, readers, NULL, NULL, &(struct timeval){0});
}

CASE(select_looks_no_further_than_the_table)
{
    enum { HIGH_LIMIT = 2 * FD_SETSIZE };
    static fd_set sets[HIGH_LIMIT / FD_SETSIZE];
    struct rlimit limit;
    MUST(getrlimit(RLIMIT_NOFILE, &limit));
    require(limit.rlim_max >= HIGH_LIMIT && own_status("FDSize") <= FD_SETSIZE, "a small table");
    limit.rlim_cur = HIGH_LIMIT;
    MUST(setrlimit(RLIMIT_NOFILE, &limit));
    make_first_thread();
    memset(&sets[1], 0xff, sizeof sets[1]);
    FD_SET(STDIN_FILENO, &sets[0]);
    CHECK_EQ(select_at_once(getdtablesize(), sets), 1);
    CHECK(FD_ISSET(0, &sets[1]) && FD_ISSET(FD_SETSIZE - 1, &sets[1]));

    /* The table has then grown, though only its last descriptor shows it. */
    for (int fd = 0; fd <= FD_SETSIZE;)
        fd = MUST(dup(STDIN_FILENO));
    for (int fd = FD_SETSIZE; fd > STDERR_FILENO; fd--)
        close(fd);
    memset(sets, 0, sizeof sets);
    FD_SET(1, &sets[1]);
    CHECK_EQ(select_at_once(getdtablesize(), sets), 1);
}

CASE(select_refuses_every_unused_number)
{
    start_with_a_small_table();
    MUST(dup2(STDIN_FILENO, LIMIT / 2));
    for (int fd = LIMIT / 2 + 1; fd < LIMIT; fd++) {
        fd_set set = {0};
        FD_SET(fd, &set);
        CHECK_ERRNO(select_at_once(fd + 1, &set), EBADF);
    }
}

CASE(closed_standard_input_stays_free)
{
    close(STDIN_FILENO);
    make_first_thread();
    CHECK_EQ(file_open(0), STDIN_FILENO);
}

static int listener;

static void watch_the_flags(long duration)
{
    for (long end = clock_read(CLOCK_MONOTONIC) + duration; clock_read(CLOCK_MONOTONIC) < end;)
        CHECK(!((fcntl(channel.reader, F_GETFL) | fcntl(listener, F_GETFL)) & O_NONBLOCK));
}

static void accept_and_read(long rounds)
{
    while (rounds--) {
        close(MUST(accept(listener, NULL, NULL)));
        take_byte(channel.reader);
    }
}

/* Another process shares the flags, and would get EAGAIN from its own calls. */
CASE(o_nonblock_is_never_set)
{
    listener = listener_open();
    channel = pipe_channel();
    pid_t watcher = child_start(watch_the_flags, 50 * MS);
    pthread_t server = thread_start(accept_and_read, 50);
    for (int round = 0; round < 50; round++, nap(MS)) {
        close(listener_connect(listener));
        send_byte(channel.writer, 'x');
    }
    thread_join(server);
    child_join(watcher);
}

static void set_o_nonblock(long fd)
{
    MUST(fcntl((int)fd, F_SETFL, O_NONBLOCK));
}

static void expect_eagain_then_restore(void)
{
    CHECK_ERRNO(read(channel.reader, &(char){0}, 1), EAGAIN);
    MUST(fcntl(channel.reader, F_SETFL, 0));
    wait_once();
}

CASE(o_nonblock_holds_however_it_was_set)
{
    for (int kind = 0; kind < 2; kind++) {
        channel = kind ? socket_channel() : pipe_channel();
        wait_once();
        set_o_nonblock(channel.reader);
        expect_eagain_then_restore();
        MUST(ioctl(channel.reader, FIONBIO, &(int){true}));
        expect_eagain_then_restore();
        set_o_nonblock(MUST(dup(channel.reader)));
        expect_eagain_then_restore();
        child_join(child_start(set_o_nonblock, channel.reader));
        expect_eagain_then_restore();
    }
    CHECK_ERRNO(recv(channel.reader, &(char){0}, 1, MSG_DONTWAIT), EAGAIN);
}

static void expect_a_conflict(long fd)
{
    CHECK_ERRNO(fcntl((int)fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}), EAGAIN);
}

static void take_record_lock(long fd)
{
    MUST(fcntl((int)fd, F_SETLKW, &(struct flock){.l_type = F_WRLCK}));
}

/* Closing any duplicate, even one of weft's, would drop the lock. */
CASE(record_lock_belongs_to_the_process_and_outlasts_waits)
{
    int fd = MUST(reopen(fifo_create(), O_RDWR));
    channel = (Channel){fd, fd};
    thread_run(take_record_lock, fd);
    take_record_lock(fd);
    wait_once();
    child_join(child_start(expect_a_conflict, fd));
}

static void open_fifo(long fifo)
{
    MUST(reopen((int)fifo, O_RDONLY));
}

/* An open that blocks has its number already, and that number looks closed. */
CASE(select_sees_past_a_reserved_number)
{
    struct rlimit files;
    MUST(getrlimit(RLIMIT_NOFILE, &files));
    require(files.rlim_max >= 2UL * FD_SETSIZE, "2,048 descriptors");
    files.rlim_cur = 2UL * FD_SETSIZE;
    MUST(setrlimit(RLIMIT_NOFILE, &files));
    make_first_thread();
    int fifo = fifo_create(), fd = 0;
    for (int size = FD_SETSIZE / 4; size <= FD_SETSIZE; size *= 4) {
        while (fd < size - 1)
            fd = MUST(open("/dev/null", O_RDONLY));
        thread_start(open_fifo, fifo);
        settle();
        fd = MUST(open("/dev/null", O_RDONLY));
        uint64_t set[2 * FD_SETSIZE / 64] = {0};
        set[fd / 64] = 1UL << fd % 64;
        CHECK_EQ(select(fd + 1, (fd_set *)set, NULL, NULL, &(struct timeval){0}), 1);
    }
}

static void reap_only(long child)
{
    CHECK_EQ(waitpid(-1, NULL, __WALL), child);
}

static void wait_for_byte(long fd)
{
    receive_byte((int)fd);
}

CASE(running_out_shows_no_strange_child)
{
    Channel done = pipe_channel();
    struct rlimit limit = {LIMIT, 16L * LIMIT};
    MUST(setrlimit(RLIMIT_NOFILE, &limit));
    pthread_t reaper = thread_start(reap_only, child_start(wait_for_byte, done.reader));
    for (int round = 0; round < SEVERAL; round++) {
        limit.rlim_cur += 16;
        MUST(setrlimit(RLIMIT_NOFILE, &limit));
        while (dup(done.reader) >= 0)
            continue;
    }
    send_byte(done.writer, 'x');
    thread_join(reaper);
}
