/* Waits that cost no kernel thread: on a futex, on the netpoller and on a timer. */
#include "support/common.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/uio.h>

static Body *waiter;
static atomic_long arrived;

static void arrive_and_wait(long index)
{
    arrived++;
    waiter(index);
}

static Crowd park(long count, Body *wait)
{
    waiter = wait;
    Crowd crowd = crowd_start(count, arrive_and_wait);
    AWAIT(arrived == count);
    settle();
    check_few_kernel_threads();
    return crowd;
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static bool released;

static void await_release(long index UNUSED)
{
    pthread_mutex_lock(&mutex);
    while (!released)
        pthread_cond_wait(&condition, &mutex);
    pthread_mutex_unlock(&mutex);
}

CASE(mutex)
{
    pthread_mutex_lock(&mutex);
    Crowd crowd = park(MANY, await_release);
    released = true;
    pthread_mutex_unlock(&mutex);
    crowd_join(crowd);
}

CASE(condition)
{
    Crowd crowd = park(MANY, await_release);
    pthread_mutex_lock(&mutex);
    released = true;
    pthread_cond_broadcast(&condition);
    pthread_mutex_unlock(&mutex);
    crowd_join(crowd);
}

static sem_t semaphore;

static void await_post(long index UNUSED)
{
    MUST(sem_wait(&semaphore));
}

static void join_a_waiter(long index)
{
    thread_run(await_post, index);
}

CASE(semaphore_and_join)
{
    sem_init(&semaphore, 0, 0);
    Crowd crowd = park(MANY, join_a_waiter);
    for (int i = 0; i < MANY; i++)
        sem_post(&semaphore);
    crowd_join(crowd);
}

/* This futex is deep inside libc, behind no symbol that could be replaced. */
static void flush_stdout(long index UNUSED)
{
    CHECK_EQ(fflush(stdout), 0);
}

CASE(stdio_lock)
{
    flockfile(stdout);
    Crowd crowd = park(MANY, flush_stdout);
    funlockfile(stdout);
    crowd_join(crowd);
}

static void sleep_long(long index UNUSED)
{
    sleep(3600);
    FAIL("woke early");
}

CASE(sleep)
{
    park(MANY, sleep_long);
}

enum { READERS = 5000 };
static int sockets[READERS];

static void read_own_socket(long index)
{
    CHECK_EQ(receive_byte(sockets[index]), (char)index);
}

CASE(five_thousand_socket_readers)
{
    struct rlimit files;
    MUST(getrlimit(RLIMIT_NOFILE, &files));
    files.rlim_cur = files.rlim_max;
    MUST(setrlimit(RLIMIT_NOFILE, &files));
    for (int i = 0; i < READERS; i += 2)
        MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, &sockets[i]));

    /* Since glibc 2.42 stacks merge into one mapping, which could be too large to fork. */
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    CHECK_EQ(pthread_attr_setstacksize(&attributes, 128 * KIB), 0);
    CHECK_EQ(pthread_setattr_default_np(&attributes), 0);
    Crowd crowd = park(READERS, read_own_socket);
    for (int i = 0; i < READERS; i++)
        send_byte(sockets[i ^ 1], (char)i);
    crowd_join(crowd);
}

static Channel channel;

static void park_on_a_pipe(Body *wait)
{
    static const char one_each[MANY];
    channel = pipe_channel();
    Crowd crowd = park(MANY, wait);
    CHECK_EQ(write(channel.writer, one_each, MANY), MANY);
    crowd_join(crowd);
}

static void wait_in_read(long index UNUSED)
{
    receive_byte(channel.reader);
}

static void require_pipes_that_can_be_tried(void)
{
    char byte;
    long result = preadv2(pipe_channel().reader, &(struct iovec){&byte, 1}, 1, -1, RWF_NOWAIT);
    require(result != -1 || errno != EOPNOTSUPP, "RWF_NOWAIT on pipes, as in Linux 6.4");
}

CASE(pipe_read)
{
    require_pipes_that_can_be_tried();
    park_on_a_pipe(wait_in_read);
}

static void wait_in_poll(long index UNUSED)
{
    struct pollfd entry = {.fd = channel.reader, .events = POLLIN};
    CHECK_EQ(poll(&entry, 1, -1), 1);
    CHECK_EQ(entry.revents, POLLIN);
}

CASE(poll)
{
    park_on_a_pipe(wait_in_poll);
}

static void wait_in_select(long index UNUSED)
{
    fd_set readable;
    FD_ZERO(&readable);
    FD_SET(channel.reader, &readable);
    CHECK_EQ(select(channel.reader + 1, &readable, NULL, NULL, NULL), 1);
}

CASE(select)
{
    park_on_a_pipe(wait_in_select);
}

static void wait_in_epoll(long index)
{
    int epoll = MUST(epoll_create1(0));
    struct epoll_event wanted = {.events = EPOLLIN, .data.u64 = index}, event;
    MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, channel.reader, &wanted));
    CHECK_EQ(epoll_wait(epoll, &event, 1, -1), 1);
    CHECK_EQ(event.data.u64, index);
}

CASE(epoll_wait)
{
    park_on_a_pipe(wait_in_epoll);
}

static void write_a_page(long index UNUSED)
{
    static const char page[LARGEST_PAGE];
    CHECK_EQ(write(channel.writer, page, PAGE), PAGE);
}

CASE(pipe_write)
{
    require_pipes_that_can_be_tried();
    channel = pipe_channel();
    MUST(fcntl(channel.writer, F_SETPIPE_SZ, PAGE));
    write_a_page(0);
    Crowd crowd = park(MANY, write_a_page);
    drain(channel.reader, (MANY + 1) * PAGE);
    crowd_join(crowd);
}

static int source;

static void take_one_event(long index UNUSED)
{
    MUST(eventfd_read(source, &(eventfd_t){0}));
}

CASE(eventfd)
{
    source = MUST(eventfd(0, EFD_SEMAPHORE));
    Crowd crowd = park(MANY, take_one_event);
    MUST(eventfd_write(source, MANY));
    crowd_join(crowd);
}

static void accept_one(long index UNUSED)
{
    close(MUST(accept(source, NULL, NULL)));
}

CASE(accept)
{
    source = listener_open();
    Crowd crowd = park(MANY, accept_one);
    for (int i = 0; i < MANY; i++)
        listener_connect(source);
    crowd_join(crowd);
}
