/* A terminal decides for itself when a read ends. */
#include "support/common.h"

#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <termios.h>

static Channel terminal;
static char line[16];

static void type_slowly(long text)
{
    for (const char *key = (const char *)text; *key; key++) {
        nap(2 * MS);
        send_byte(terminal.writer, *key);
    }
}

static void expect_read(const char *typed, const char *expected)
{
    pthread_t typist = thread_start(type_slowly, (long)typed);
    CHECK_EQ(read(terminal.reader, line, sizeof line), strlen(expected));
    CHECK(memcmp(line, expected, strlen(expected)) == 0);
    thread_join(typist);
}

CASE(read_ends_with_the_line)
{
    terminal = terminal_channel();
    expect_read("ax\177b\n", "ab\n");
    expect_read("\004", "");
}

static void make_raw(int least, int tenths)
{
    struct termios modes;
    MUST(tcgetattr(terminal.reader, &modes));
    cfmakeraw(&modes);
    modes.c_cc[VMIN] = least;
    modes.c_cc[VTIME] = tenths;
    MUST(tcsetattr(terminal.reader, TCSADRAIN, &modes));
}

CASE(raw_read_obeys_vmin_and_vtime)
{
    terminal = terminal_channel();
    make_raw(3, 0);
    expect_read("abc", "abc");
    make_raw(0, 0);
    expect_read("", "");
    make_raw(0, 1);
    struct timespec least = deadline_in(CLOCK_MONOTONIC, 50 * MS);
    expect_read("", "");
    check_reached(CLOCK_MONOTONIC, least);
}

static void print_much(long index UNUSED)
{
    static char text[256 * KIB];
    CHECK_EQ(write(terminal.reader, text, sizeof text), sizeof text);
}

CASE(write_finishes_whole)
{
    terminal = terminal_channel();
    pthread_t printer = thread_start(print_much, 0);
    drain(terminal.writer, 256 * KIB);
    thread_join(printer);
}

static void read_until_interrupted(long index UNUSED)
{
    unblock(SIGINT);
    CHECK_ERRNO(read(terminal.reader, line, sizeof line), EINTR);
    _exit(0);
}

static void press_control_c(long index UNUSED)
{
    MUST(setsid());
    MUST(ioctl(terminal.reader, TIOCSCTTY, 0));
    handle(SIGINT, do_nothing, 0);
    block(SIGINT);
    thread_start(read_until_interrupted, 0);
    for (alarm(60);;) /* its session is beyond the harness's reach */
        type_slowly((long)"\003");
}

CASE(control_c_interrupts_the_reading_thread)
{
    make_first_thread();
    terminal = terminal_channel();
    child_join(child_start(press_control_c, 0));
}

static void read_in_the_background(long index UNUSED)
{
    struct epoll_event event;
    MUST(setpgid(0, 0));
    make_first_thread();
    int fd = MUST(dup(terminal.reader));
    MUST(close(fd));
    CHECK_ERRNO(epoll_wait(fd, &event, 1, 1), EBADF);
    CHECK_EQ(dup(terminal.reader), fd);
    MUST(read(fd, line, sizeof line));
}

static void lead_a_session(long index UNUSED)
{
    int status;
    MUST(setsid());
    MUST(ioctl(terminal.reader, TIOCSCTTY, 0));
    pid_t job = child_start(read_in_the_background, 0);
    CHECK_EQ(waitpid(job, &status, WUNTRACED), job);
    CHECK(WIFSTOPPED(status) && WSTOPSIG(status) == SIGTTIN);
    MUST(kill(job, SIGKILL));
    CHECK_EQ(waitpid(job, &status, 0), job);
}

CASE(background_read_stops_after_a_failed_epoll_wait_on_its_number)
{
    make_first_thread();
    terminal = terminal_channel();
    child_join(child_start(lead_a_session, 0));
}
