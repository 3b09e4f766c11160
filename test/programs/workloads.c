/* Work of a known shape, for the tests of settings and statistics. */
#include "support/common.h"

#include <linux/futex.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/uio.h>

SCENARIO(one_more_thread)
{
    make_first_thread();
}

static pthread_barrier_t wave;

static void meet(long index UNUSED)
{
    pthread_barrier_wait(&wave);
}

SCENARIO(three_waves_of_ten)
{
    pthread_barrier_init(&wave, NULL, 10);
    for (int i = 0; i < 3; i++)
        crowd_run(10, meet);
}

static void compute(long index UNUSED)
{
    burn(MS / 2);
}

SCENARIO(bursts_from_one_thread)
{
    for (int i = 0; i < 20; i++)
        crowd_run(20, compute);
}

static Channel requests;
static sem_t answered;

static void answer(long index UNUSED)
{
    syscall(SYS_futex, &(int){0}, FUTEX_WAKE_PRIVATE, 1);
    receive_byte(requests.reader);
    sem_post(&answered);
}

/* Reads no clock, since on some machines the vDSO falls back to a call that traps. */
SCENARIO(spawn_futex_and_read)
{
    requests = socket_channel();
    sem_init(&answered, 0, 0);
    for (long i = number_from_environment("ROUNDS"); i > 0; i--) {
        pthread_t thread = thread_start(answer, 0);
        sched_yield();
        send_byte(requests.writer, 'x');
        MUST(sem_wait(&answered));
        thread_join(thread);
    }
}

static void transfer_in_every_way(Channel channel)
{
    char byte = 0;
    struct iovec part = {&byte, 1};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
    MUST(write(channel.writer, &byte, 1));
    MUST(read(channel.reader, &byte, 1));
    MUST(writev(channel.writer, &part, 1));
    MUST(readv(channel.reader, &part, 1));
    MUST(send(channel.writer, &byte, 1, 0));
    MUST(recv(channel.reader, &byte, 1, 0));
    MUST(sendto(channel.writer, &byte, 1, 0, NULL, 0));
    MUST(recvfrom(channel.reader, &byte, 1, 0, NULL, NULL));
    MUST(sendmsg(channel.writer, &message, 0));
    MUST(recvmsg(channel.reader, &message, 0));
}

static void wait_in_every_way(int epoll)
{
    MUST(poll(NULL, 0, 0));
    MUST(ppoll(NULL, 0, &(struct timespec){0}, NULL));
    MUST(select(0, NULL, NULL, NULL, &(struct timeval){0}));
    MUST(epoll_wait(epoll, &(struct epoll_event){0}, 1, 0));
    MUST(usleep(1));
}

/* Little comes before the `syscall` in these, or nothing that is simple to move. */
static void look_things_up(void)
{
    cpu_set_t processors;
    MUST(sched_getaffinity(0, sizeof processors, &processors));
    CHECK_EQ(pthread_getaffinity_np(pthread_self(), sizeof processors, &processors), 0);
    FILE *file = fopen("/dev/null", "rc"); /* As glibc opens the files of its name services. */
    CHECK(file && fgetc(file) == EOF && !fclose(file));
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;

static void contend(long index UNUSED)
{
    pthread_barrier_wait(&wave);
    pthread_mutex_lock(&mutex);
    sched_yield();
    pthread_mutex_unlock(&mutex);
    pthread_rwlock_wrlock(&rwlock);
    sched_yield();
    pthread_rwlock_unlock(&rwlock);
}

/* Each glibc compiles these differently, and a site that cannot be patched still works, slowly. */
SCENARIO(calls_of_a_server)
{
    Channel channel = socket_channel();
    int epoll = MUST(epoll_create1(0)), listener = listener_open(), file = file_open(1);
    pthread_barrier_init(&wave, NULL, 3);
    for (long i = number_from_environment("ROUNDS"); i > 0; i--) {
        crowd_run(3, contend);
        transfer_in_every_way(channel);
        wait_in_every_way(epoll);
        look_things_up();
        int client = listener_connect(listener), server = MUST(accept(listener, NULL, NULL));
        MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, server, &(struct epoll_event){.events = EPOLLIN}));
        MUST(fcntl(server, F_SETFL, O_NONBLOCK));
        MUST(close(server));
        MUST(close(client));
        MUST(pwrite(file, "x", 1, 0));
        MUST(pread(file, &(char){0}, 1, 0));
        MUST(close(MUST(open("/dev/null", O_RDONLY))));
        MUST(munmap(shared_memory(PAGE), PAGE));
    }
}
