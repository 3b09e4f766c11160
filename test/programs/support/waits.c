#include "waits.h"

#include <linux/futex.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/select.h>

enum { HOUR = 3600 };

static int nothing(void)
{
    return -1;
}

static int empty_pipe(void)
{
    return pipe_channel().reader;
}

static int full_pipe(void)
{
    static const char page[LARGEST_PAGE];
    int fd = pipe_channel().writer;
    MUST(fcntl(fd, F_SETPIPE_SZ, PAGE));
    CHECK_EQ(write(fd, page, PAGE), PAGE);
    return fd;
}

static int quiet_socket(void)
{
    return socket_channel().reader;
}

static int socket_with_timeout(void)
{
    struct timeval timeout = {.tv_sec = HOUR};
    int fd = quiet_socket();
    MUST(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout));
    return fd;
}

static int quiet_terminal(void)
{
    return terminal_channel().reader;
}

static int zero_eventfd(void)
{
    return MUST(eventfd(0, 0));
}

static int empty_epoll(void)
{
    return MUST(epoll_create1(0));
}

static int locked_file(void)
{
    int holder = file_open(0);
    MUST(flock(holder, LOCK_EX));
    return MUST(reopen(holder, O_RDWR));
}

static int lifelong_child(void)
{
    Channel lifeline = pipe_channel();
    pid_t child = MUST(fork());
    if (child == 0) {
        close(lifeline.writer);
        _exit((int)read(lifeline.reader, &(char){0}, 1));
    }
    return child;
}

#define CALL(name, expression)            \
    static long name(int prepared UNUSED) \
    {                                     \
        return expression;                \
    }

static sem_t never_posted; /* all zeros is a private semaphore at 0 */
static const sigset_t no_signals;
static const struct timespec hour = {.tv_sec = HOUR};

CALL(call_read, read(prepared, &(long){0}, sizeof(long)))
CALL(call_write, write(prepared, "x", 1))
CALL(call_recv, recv(prepared, &(char){0}, 1, 0))
CALL(call_accept, accept(prepared, NULL, NULL))
CALL(call_poll, poll(&(struct pollfd){.fd = prepared, .events = POLLIN}, 1, -1))
CALL(call_select, select(0, NULL, NULL, NULL, NULL))
CALL(call_epoll_wait, epoll_wait(prepared, &(struct epoll_event){0}, 1, -1))
CALL(call_nanosleep, nanosleep(&hour, NULL))
CALL(call_pause, pause())
CALL(call_sigwaitinfo, sigwaitinfo(&no_signals, NULL))
CALL(call_sem_wait, sem_wait(&never_posted))
CALL(call_futex, syscall(SYS_futex, &(int){0}, FUTEX_WAIT_PRIVATE, 0, NULL))
CALL(call_timed_futex, syscall(SYS_futex, &(int){0}, FUTEX_WAIT_PRIVATE, 0, &hour))
CALL(call_waitpid, waitpid(prepared, NULL, 0))
CALL(call_open, reopen(prepared, O_RDONLY))
CALL(call_flock, flock(prepared, LOCK_EX))

static const Wait waits[] = {
    {"read of a pipe", empty_pipe, call_read, .restarts = true, .cancellable = true},
    {"read of an eventfd", zero_eventfd, call_read, .restarts = true, .cancellable = true},
    {"read of a terminal", quiet_terminal, call_read, .restarts = true, .cancellable = true},
    {"write to a pipe", full_pipe, call_write, .restarts = true, .cancellable = true},
    {"recv", quiet_socket, call_recv, .restarts = true, .cancellable = true},
    {"recv with a time-out", socket_with_timeout, call_recv, .cancellable = true},
    {"accept", listener_open, call_accept, .restarts = true, .cancellable = true},
    {"poll", empty_pipe, call_poll, .cancellable = true},
    {"select", nothing, call_select, .cancellable = true},
    {"epoll_wait", empty_epoll, call_epoll_wait, .cancellable = true},
    {"nanosleep", nothing, call_nanosleep, .cancellable = true},
    {"pause", nothing, call_pause, .cancellable = true},
    {"sigwaitinfo", nothing, call_sigwaitinfo, .cancellable = true},
    {"sem_wait", nothing, call_sem_wait, .restarts = true, .cancellable = true},
    {"futex", nothing, call_futex, .restarts = true},
    {"futex with a time-out", nothing, call_timed_futex, .restarts = false},
    {"waitpid", lifelong_child, call_waitpid, .restarts = true, .cancellable = true},
    {"open of a FIFO", fifo_create, call_open, .restarts = true, .cancellable = true},
    {"flock", locked_file, call_flock, .restarts = true},
};

void for_each_wait(void (*check)(const Wait *wait, int prepared))
{
    for (long i = 0; i < COUNT_OF(waits); i++) {
        dprintf(STDOUT_FILENO, "%s\n", waits[i].name);
        check(&waits[i], waits[i].prepare());
    }
}
