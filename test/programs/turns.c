/* Two threads that have answered each other many times give way instead of waiting, and one that
 * always finds input stops preparing to wait. Each case then breaks the habit. */
#include "support/common.h"
#include "support/filter.h"

#include <linux/seccomp.h>
#include <sys/epoll.h>

enum { ROUNDS = 1000 };
typedef enum Way { BY_READ, BY_POLL, BY_EPOLL, WAYS } Way;

static Channel questions, answers;
static Way way;
static _Atomic pid_t asker_id;
static atomic_bool has_ended;
static void (*ask_again)(int epoll);

static long take(int fd, int epoll, char *byte)
{
    long ready = way == BY_POLL    ? poll(&(struct pollfd){fd, POLLIN, 0}, 1, -1)
                 : way == BY_EPOLL ? epoll_wait(epoll, &(struct epoll_event){0}, 1, -1)
                                   : 1;
    return ready == 1 ? read(fd, byte, 1) : ready;
}

static void expect_byte(int fd, int epoll, char wanted)
{
    char byte = 0;
    CHECK_EQ(take(fd, epoll, &byte), 1);
    CHECK_EQ(byte, wanted);
}

static void ask(long unused UNUSED)
{
    int epoll = epoll_watching(answers.reader, EPOLLIN);
    asker_id = gettid();
    for (long i = 0; i < ROUNDS; i++) {
        send_byte(questions.writer, (char)i);
        expect_byte(answers.reader, epoll, (char)~i);
    }
    send_byte(questions.writer, '?');
    ask_again(epoll);
    has_ended = true;
}

/* `instead` runs in the place of the last answer. */
static void check_each_way(void (*asker)(int epoll), void (*instead)(pthread_t asker))
{
    ask_again = asker;
    for (long kind = 0; kind < 2L * WAYS; kind++) {
        way = kind % WAYS;
        questions = kind < WAYS ? pipe_channel() : socket_channel();
        answers = kind < WAYS ? pipe_channel() : socket_channel();
        has_ended = false;
        int epoll = epoll_watching(questions.reader, EPOLLIN);
        pthread_t thread = thread_start(ask, 0);
        for (long i = 0; i < ROUNDS; i++) {
            expect_byte(questions.reader, epoll, (char)i);
            send_byte(answers.writer, (char)~i);
        }
        expect_byte(questions.reader, epoll, '?');
        instead(thread);
        thread_join(thread);
    }
}

static void expect_answer(int epoll)
{
    expect_byte(answers.reader, epoll, '!');
}

static void answer_late(pthread_t asker UNUSED)
{
    await_asleep(asker_id);
    send_byte(answers.writer, '!');
}

CASE(late_answer_wakes_the_asker)
{
    check_each_way(expect_answer, answer_late);
}

static void answer_and_spin(pthread_t asker UNUSED)
{
    send_byte(answers.writer, '!');
    while (!has_ended) {
    }
}

CASE(asker_runs_though_the_other_never_waits_again)
{
    check_each_way(expect_answer, answer_and_spin);
}

static void expect_end_of_file(int epoll)
{
    CHECK_EQ(take(answers.reader, epoll, &(char){0}), 0);
}

static void hang_up(pthread_t asker UNUSED)
{
    MUST(close(answers.writer));
}

CASE(end_of_file_is_seen)
{
    check_each_way(expect_end_of_file, hang_up);
}

static void expect_interruption(int epoll)
{
    CHECK_ERRNO(take(answers.reader, epoll, &(char){0}), EINTR);
}

static void interrupt(pthread_t asker)
{
    for (; !has_ended; nap(MS))
        pthread_kill(asker, SIGUSR1);
}

CASE(signal_ends_the_wait)
{
    handle(SIGUSR1, do_nothing, 0);
    check_each_way(expect_interruption, interrupt);
}

/* The program never makes that call, but weft would, to try a pipe without blocking. */
static void filter_and_answer(pthread_t asker UNUSED)
{
    filter_install((Rule){.number = SYS_preadv2, .verdict = SECCOMP_RET_KILL_PROCESS},
                   SECCOMP_FILTER_FLAG_TSYNC);
    settle();
    send_byte(answers.writer, '!');
}

CASE(filter_that_comes_before_the_answer_sees_only_the_programs_call)
{
    check_each_way(expect_answer, filter_and_answer);
}

/* The first waits are real, so that the thread comes to wait directly. */
static void read_what_is_ready_and_then_wait(long sleeps)
{
    int epoll = epoll_watching(answers.reader, EPOLLIN);
    for (long i = 0; i < ROUNDS; i++) {
        if (i < sleeps)
            nap(MS / 10);
        send_byte(answers.writer, (char)i);
        expect_byte(answers.reader, epoll, (char)i);
    }
    asker_id = gettid();
    expect_answer(epoll);
}

CASE(thread_that_always_found_input_can_wait_again)
{
    for (way = 0; way < WAYS; way++) {
        answers = socket_channel();
        asker_id = 0;
        pthread_t thread = thread_start(read_what_is_ready_and_then_wait, 10);
        while (!asker_id)
            nap(10 * MS);
        answer_late(thread);
        thread_join(thread);
    }
}
