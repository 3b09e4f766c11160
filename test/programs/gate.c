/* System calls from outside libc, and the code that weft must leave alone. */
#include "support/common.h"

#include <dlfcn.h>
#include <linux/futex.h>

static RawCall *generated;
static atomic_int word, arrived;

static void wait_in_generated_code(long index UNUSED)
{
    errno = EDOM;
    for (arrived++; !word;)
        generated(SYS_futex, (long)&word, FUTEX_WAIT_PRIVATE, 0, 0);
    CHECK_EQ(generated(SYS_close, -1, 0, 0, 0), -EBADF);
    CHECK_EQ(errno, EDOM);
}

static void wake_generated_waiters(long index UNUSED)
{
    generated = generate_call();
    Crowd crowd = crowd_start(MANY, wait_in_generated_code);
    AWAIT(arrived == MANY);
    settle();
    check_few_kernel_threads();
    word = 1;
    MUST(syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX));
    crowd_join(crowd);
}

CASE(generated_code_blocks)
{
    wake_generated_waiters(0);
}

CASE(generated_code_blocks_after_fork)
{
    make_first_thread();
    child_join(child_start(wake_generated_waiters, 0));
}

CASE(unknown_calls_fail_with_enosys)
{
    static const long numbers[] = {-1, 400, 1000, 100000, INT_MAX / 2};
    make_first_thread();
    for (long i = 0; i < COUNT_OF(numbers); i++) {
        CHECK_ERRNO(syscall(numbers[i]), ENOSYS);
        CHECK_EQ(inline_call(numbers[i], 0, 0, 0, 0), -ENOSYS);
    }
}

static atomic_int handled;

static void call_from_handler(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    CHECK_EQ(generated(SYS_gettid, 0, 0, 0, 0), gettid());
    handled++;
}

static void call_with_every_signal_blocked(long index UNUSED)
{
    struct sigaction action = {.sa_sigaction = call_from_handler, .sa_flags = SA_SIGINFO};
    sigset_t all;
    sigfillset(&all);
    action.sa_mask = all;
    MUST(sigaction(SIGUSR1, &action, NULL));
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    CHECK_EQ(generated(SYS_gettid, 0, 0, 0, 0), gettid());
    CHECK(is_blocked(SIGSYS));

    sigdelset(&all, SIGUSR1);
    raise(SIGUSR1);
    CHECK_ERRNO(sigsuspend(&all), EINTR);
    raise(SIGUSR1);
    CHECK_ERRNO(ppoll(NULL, 0, NULL, &all), EINTR);
    CHECK_EQ(handled, 2);
}

CASE(calls_work_with_sigsys_blocked)
{
    generated = generate_call();
    thread_run(call_with_every_signal_blocked, 0);
}

CASE(calls_work_with_sigsys_blocked_and_ignored_from_the_start)
{
    generated = generate_call();
    signal(SIGSYS, SIG_IGN);
    block(SIGSYS);
    thread_run(call_with_every_signal_blocked, 0);
    CHECK_EQ(generated(SYS_gettid, 0, 0, 0, 0), getpid());
    CHECK(signal(SIGSYS, SIG_DFL) == SIG_IGN);
    CHECK_EQ(generated(SYS_gettid, 0, 0, 0, 0), getpid());
}

static atomic_bool done;

static void count_in_the_kernel(long fd)
{
    for (long expected = 1; !done; expected++)
        CHECK_EQ(generated(SYS_lseek, fd, 1, SEEK_CUR, 0), expected);
}

/* A SIGSYS that merged with a trap would skip a call, and the offset would fall behind. */
CASE(sent_sigsys_skips_no_call)
{
    generated = generate_call();
    handle(SIGSYS, do_nothing, 0);
    pthread_t counter = thread_start(count_in_the_kernel, file_open(0));
    block(SIGSYS);
    for (int round = 0; round < 20; round++) {
        for (int i = 0; i < 200; i++) {
            pthread_kill(counter, SIGSYS);
            MUST(kill(getpid(), SIGSYS));
        }
        reschedule();
    }
    done = true;
    thread_join(counter);
}

CASE(data_among_code_is_not_patched)
{
    make_first_thread();
    CHECK_EQ(inline_call(SYS_getpid, 0, 0, 0, 0), getpid());
    CHECK(memcmp(data_among_code, lookalike, sizeof lookalike) == 0);
}

static void exchange_code(unsigned char *address, unsigned char *bytes)
{
    unsigned char *page = address - (uintptr_t)address % PAGE, previous[sizeof(long)];
    MUST(mprotect(page, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC));
    memcpy(previous, address, breakpoint_size);
    memcpy(address, bytes, breakpoint_size);
    memcpy(bytes, previous, breakpoint_size);
    __builtin___clear_cache((char *)address, (char *)address + breakpoint_size);
    MUST(mprotect(page, PAGE, PROT_READ | PROT_EXEC));
}

CASE(debugger_may_remove_its_breakpoint)
{
    pid_t parent = getppid();
    unsigned char *load_of_number = find_load_of_number(dlsym(RTLD_DEFAULT, "getppid"));
    unsigned char bytes[sizeof(long)];
    exchange_code(load_of_number, memcpy(bytes, breakpoint, breakpoint_size));
    make_first_thread();
    exchange_code(load_of_number, bytes);
    CHECK(memcmp(bytes, breakpoint, breakpoint_size) == 0);
    CHECK_EQ(getppid(), parent);
}

CASE(no_code_stays_writable)
{
    make_first_thread();
    CHECK_EQ(inline_call(SYS_getpid, 0, 0, 0, 0), getpid());
    CHECK(!strstr(read_text("/proc/self/maps"), " rwx"));
}
