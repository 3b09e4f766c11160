/* A thread that is bound by another during a wait keeps the terms on which that wait began. */
#include "support/common.h"
#include "support/filter.h"

#include <linux/seccomp.h>
#include <sys/time.h>
#include <sys/uio.h>

static Channel channel;

static void bind_thread(pthread_t thread)
{
    CHECK_EQ(pthread_setschedparam(thread, SCHED_BATCH, &(struct sched_param){0}), 0);
}

static void set_timeout(long milliseconds)
{
    struct timeval span = {.tv_usec = milliseconds * 1000};
    MUST(setsockopt(channel.reader, SOL_SOCKET, SO_RCVTIMEO, &span, sizeof span));
}

static void take_byte(long unused UNUSED)
{
    announce_call();
    CHECK_EQ(receive_byte(channel.reader), 'x');
}

static pthread_t bind_after_change_of_mode(void)
{
    channel = pipe_channel();
    pthread_t reader = start_blocked(take_byte, 0);
    MUST(fcntl(channel.reader, F_SETFL, O_NONBLOCK));
    bind_thread(reader);
    settle();
    return reader;
}

CASE(change_of_mode_does_not_end_the_wait)
{
    pthread_t reader = bind_after_change_of_mode();
    send_byte(channel.writer, 'x');
    thread_join(reader);
}

static void forbid_everywhere(int number)
{
    filter_install((Rule){.number = number, .verdict = SECCOMP_RET_KILL_PROCESS},
                   SECCOMP_FILTER_FLAG_TSYNC);
}

/* The program never makes that call, but weft would, to try a pipe without blocking. */
CASE(later_filter_sees_only_the_programs_call)
{
    pthread_t reader = bind_after_change_of_mode();
    MUST(fcntl(channel.reader, F_SETFL, 0));
    forbid_everywhere(SYS_preadv2);
    settle();
    send_byte(channel.writer, 'x');
    thread_join(reader);
}

/* A change of ids interrupts every thread, and the call that then restarts is judged anew. */
CASE(read_stays_a_read_under_a_later_filter)
{
    channel = socket_channel();
    pthread_t reader = start_blocked(take_byte, 0);
    forbid_everywhere(SYS_recvfrom);
    settle();
    MUST(setgid(getgid()));
    send_byte(channel.writer, 'x');
    thread_join(reader);
}

static void write_two_buffers(long fd)
{
    static char data[2 * MIB];
    announce_call();
    CHECK_EQ(writev((int)fd, (struct iovec[]){{data, sizeof data}, {data, MIB}}, 2), 3 * MIB);
}

CASE(writev_stays_a_writev_under_a_later_filter)
{
    Channel channels[] = {socket_channel(), pipe_channel()};
    pthread_t writers[COUNT_OF(channels)];
    for (long i = 0; i < COUNT_OF(channels); i++)
        writers[i] = start_blocked(write_two_buffers, channels[i].writer);
    forbid_everywhere(SYS_sendto);
    forbid_everywhere(SYS_sendmsg);
    forbid_everywhere(SYS_pwritev2);
    for (long i = 0; i < COUNT_OF(channels); i++) {
        drain(channels[i].reader, 3 * MIB);
        thread_join(writers[i]);
    }
}

CASE(new_time_out_does_not_apply)
{
    channel = socket_channel();
    pthread_t reader = start_blocked(take_byte, 0);
    set_timeout(1);
    bind_thread(reader);
    nap(50 * MS);
    send_byte(channel.writer, 'x');
    thread_join(reader);
}

static sem_t may_end;

static void time_out(long unused UNUSED)
{
    announce_call();
    CHECK_ERRNO(read(channel.reader, &(char){0}, 1), EAGAIN);
    semaphore_take(&may_end);
}

CASE(old_time_out_still_applies)
{
    sem_init(&may_end, false, 0);
    channel = socket_channel();
    set_timeout(300);
    pthread_t reader = start_blocked(time_out, 0);
    set_timeout(0);
    bind_thread(reader);
    MUST(sem_post(&may_end));
    thread_join(reader);
}
