/* pthread_cancel, in C, where cleanup handlers are reached by longjmp. */
#include "support/waits.h"

static const Wait *current;
static atomic_int cleanups;
static atomic_bool entered, released;

static void clean_up(void *argument UNUSED)
{
    reschedule();
    cleanups++;
}

static void cancel(Body *body, long argument)
{
    cleanups = 0;
    entered = released = false;
    pthread_t thread = thread_start(body, argument);
    AWAIT(entered);
    settle();
    CHECK_EQ(pthread_cancel(thread), 0);
    released = true;
    CHECK(thread_join(thread) == PTHREAD_CANCELED);
    CHECK_EQ(cleanups, 1);
}

static void wait_with_cleanup(long prepared)
{
    pthread_cleanup_push(clean_up, NULL);
    entered = true;
    current->call((int)prepared);
    pthread_cleanup_pop(false);
}

static void check_deferred(const Wait *wait, int prepared)
{
    current = wait;
    if (wait->cancellable)
        cancel(wait_with_cleanup, prepared);
}

CASE(ends_a_wait_at_any_cancellation_point)
{
    for_each_wait(check_deferred);
}

static void wait_asynchronously(long prepared)
{
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL); /* NOLINT(cert-pos47-c) */
    wait_with_cleanup(prepared);
}

static void check_asynchronous(const Wait *wait, int prepared)
{
    current = wait;
    if (!wait->cancellable)
        cancel(wait_asynchronously, prepared);
}

static long spin(int prepared UNUSED)
{
    while (entered)
        continue;
    return 0;
}

CASE(asynchronous_ends_other_waits_and_loops)
{
    for_each_wait(check_asynchronous);
    check_asynchronous(&(Wait){.call = spin}, 0);
}

static long sleep_with_cancellation_off(int prepared UNUSED)
{
    while (!released)
        CHECK_EQ(usleep(1000), 0);
    CHECK_EQ(usleep(1000), 0);
    CHECK_EQ(cleanups, 0);
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
    pthread_testcancel();
    return 0;
}

static void disable_and_wait(long prepared)
{
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    wait_with_cleanup(prepared);
}

CASE(waits_while_disabled)
{
    current = &(Wait){.call = sleep_with_cancellation_off};
    cancel(disable_and_wait, 0);
}

static pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

static void unlock(void *argument UNUSED)
{
    CHECK_EQ(pthread_mutex_unlock(&mutex), 0);
    cleanups++;
}

static void wait_on_a_condition(long index UNUSED)
{
    static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&mutex);
    pthread_cleanup_push(unlock, NULL);
    for (entered = true; entered;)
        pthread_cond_wait(&condition, &mutex);
    pthread_cleanup_pop(false);
}

CASE(condition_wait_retakes_its_mutex_first)
{
    cancel(wait_on_a_condition, 0);
}

static void read_a_line(long stream)
{
    pthread_cleanup_push(clean_up, NULL);
    entered = true;
    CHECK(fgets((char[8]){0}, 8, (FILE *)stream));
    pthread_cleanup_pop(false);
}

CASE(cancelled_reader_frees_its_stream_and_takes_nothing)
{
    Channel channel = socket_channel();
    FILE *stream = fdopen(channel.reader, "r");
    cancel(read_a_line, (long)stream);
    send_byte(channel.writer, 'x');
    CHECK_EQ(fgetc(stream), 'x');
}

static void take_byte(long fd)
{
    receive_byte((int)fd);
}

CASE(may_race_with_the_start_of_the_wait)
{
    int fd = pipe_channel().reader;
    for (int round = 0; round < 500; round++) {
        pthread_t thread = thread_start(take_byte, fd);
        for (int i = 0; i < round % 4; i++)
            sched_yield();
        CHECK_EQ(pthread_cancel(thread), 0);
        CHECK(thread_join(thread) == PTHREAD_CANCELED);
    }
}

static atomic_long taken;

static void take_bytes(long fd)
{
    for (;; taken++)
        receive_byte((int)fd);
}

/* From 2.41 on, glibc tells by the PC whether the call has finished, and then lets it return. */
CASE(loses_no_more_data_than_glibc_allows)
{
    const long allowed = __GLIBC_PREREQ(2, 41) ? 0 : 1;
    Channel channel = socket_channel();
    for (long round = 0; round < 500; round++) {
        long sent = round % 64 + 1;
        taken = 0;
        pthread_t thread = thread_start(take_bytes, channel.reader);
        for (long i = 0; i < sent; i++)
            send_byte(channel.writer, 'x');
        if (round % 2)
            sched_yield();
        CHECK_EQ(pthread_cancel(thread), 0);
        CHECK(thread_join(thread) == PTHREAD_CANCELED);
        long left = bytes_queued(channel.reader);
        CHECK_GE(taken + left, sent - allowed);
        drain(channel.reader, left);
    }
}
