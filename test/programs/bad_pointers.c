/* A bad pointer in a call that weft answers itself gets EFAULT, not a signal. */
#include "support/common.h"

#include <linux/futex.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/resource.h>

enum { SET_SIZE = NSIG / 8 };
static char *bad, *read_only;

#define CHECK_FAULT(name, ...) CHECK_ERRNO(syscall(SYS_##name, __VA_ARGS__), EFAULT)

static void must_not_run(int signal, siginfo_t *info UNUSED, void *context UNUSED)
{
    FAIL("got signal %d", signal);
}

/* What the program does with faults must make no difference, nor which fault it would be. */
static void in_each_state(Body *calls)
{
    read_only = MUST(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    bad = MUST(mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    thread_run(calls, 0);
    handle(SIGSEGV, must_not_run, 0);
    thread_run(calls, 0);
    block(SIGSEGV);
    thread_run(calls, 0);
    bad = MUST(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, file_open(0), 0));
    thread_run(calls, 0);
}

static void call_futex(long index UNUSED)
{
    int word = 0;
    CHECK_FAULT(futex, bad, FUTEX_WAIT_PRIVATE, 0, NULL);
    CHECK_FAULT(futex, bad, FUTEX_WAIT, 0, NULL);
    CHECK_FAULT(futex, &word, FUTEX_WAIT_PRIVATE, 0, bad);
    CHECK_FAULT(futex, bad, FUTEX_CMP_REQUEUE_PRIVATE, 1, 1L, &word, 0);
    CHECK_FAULT(futex, &word, FUTEX_WAKE_OP_PRIVATE, 1, 1L, read_only, 0);
    CHECK_FAULT(futex, read_only, FUTEX_LOCK_PI_PRIVATE, 0, NULL);
    CHECK_EQ(syscall(SYS_futex, bad, FUTEX_WAKE_PRIVATE, 1), 0);
}

CASE(futex)
{
    in_each_state(call_futex);
}

static void call_signals(long index UNUSED)
{
    CHECK_FAULT(rt_sigaction, SIGUSR1, bad, NULL, SET_SIZE);
    CHECK_FAULT(rt_sigaction, SIGUSR1, NULL, read_only, SET_SIZE);
    CHECK_FAULT(rt_sigprocmask, SIG_BLOCK, bad, NULL, SET_SIZE);
    CHECK_FAULT(rt_sigprocmask, SIG_BLOCK, NULL, read_only, SET_SIZE);
    CHECK_FAULT(rt_sigpending, read_only, SET_SIZE);
    CHECK_FAULT(rt_sigsuspend, bad, SET_SIZE);
    CHECK_FAULT(rt_sigtimedwait, bad, NULL, NULL, SET_SIZE);
    CHECK_FAULT(rt_sigtimedwait, read_only, NULL, bad, SET_SIZE);
    CHECK_FAULT(rt_tgsigqueueinfo, getpid(), gettid(), SIGUSR1, bad);
    CHECK_FAULT(sigaltstack, bad, NULL);
    CHECK_FAULT(sigaltstack, NULL, read_only);
    CHECK_FAULT(timer_create, CLOCK_MONOTONIC, bad, &(int){0});
}

CASE(signals)
{
    in_each_state(call_signals);
}

static void call_descriptors(long index UNUSED)
{
    Channel channel = socket_channel();
    int epoll = MUST(epoll_create1(0));
    CHECK_FAULT(write, channel.writer, bad, 1L);
    CHECK_FAULT(writev, channel.writer, bad, 1L);
    CHECK_FAULT(readv, channel.reader, bad, 1L);
    CHECK_FAULT(sendmsg, channel.writer, bad, 0);
    CHECK_FAULT(recvmsg, channel.reader, bad, MSG_WAITALL);
#ifdef SYS_poll /* Only older processors have these calls. */
    CHECK_FAULT(poll, bad, 1, -1);
    CHECK_FAULT(poll, read_only, 1, 1);
    CHECK_FAULT(select, 1, bad, NULL, NULL, NULL);
    CHECK_FAULT(select, 0, NULL, NULL, NULL, bad);
#endif
    CHECK_FAULT(ppoll, bad, 1, NULL, NULL, SET_SIZE);
    CHECK_FAULT(pselect6, 1, bad, NULL, NULL, NULL, NULL);
    CHECK_FAULT(ppoll, NULL, 0, bad, NULL, SET_SIZE);
    CHECK_FAULT(ppoll, NULL, 0, NULL, bad, SET_SIZE);
    CHECK_FAULT(pselect6, 0, NULL, NULL, NULL, NULL, bad);
    CHECK_FAULT(epoll_pwait, epoll, &(struct epoll_event){0}, 1, -1, bad, (long)SET_SIZE);
    send_byte(channel.writer, 'x');
    CHECK_FAULT(read, channel.reader, read_only, 1L);
    CHECK_EQ(receive_byte(channel.reader), 'x');
}

CASE(descriptors)
{
    in_each_state(call_descriptors);
}

static void call_the_rest(long index UNUSED)
{
    CHECK_FAULT(nanosleep, bad, NULL);
    CHECK_FAULT(clock_nanosleep, CLOCK_MONOTONIC, 0, bad, NULL);
    CHECK_FAULT(clock_gettime, CLOCK_THREAD_CPUTIME_ID, read_only);
    CHECK_FAULT(getrusage, RUSAGE_THREAD, read_only);
    CHECK_FAULT(prctl, PR_SET_NAME, bad);
    CHECK_FAULT(prctl, PR_GET_NAME, read_only);
    CHECK_FAULT(sched_setaffinity, 0, sizeof(cpu_set_t), bad);
    CHECK_FAULT(get_robust_list, 0, read_only, read_only);
    CHECK_FAULT(openat, AT_FDCWD, bad, O_RDONLY);
    CHECK_FAULT(execve, bad, NULL, NULL);
}

CASE(time_and_identity)
{
    in_each_state(call_the_rest);
}
