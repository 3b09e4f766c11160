/* Faults that a program handles, as a JVM does, and those that it dies of. */
#include "support/common.h"

#include <setjmp.h>

static __thread volatile char *own_page;
static __thread volatile int faults;
static __thread sigjmp_buf escape;

static char *forbidden_page(void)
{
    return MUST(mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

static void grant_access(int signal UNUSED, siginfo_t *info, void *context UNUSED)
{
    CHECK(info->si_addr == own_page + 7);
    CHECK_EQ(info->si_code, SEGV_ACCERR);
    reschedule();
    MUST(mprotect((char *)own_page, PAGE, PROT_READ | PROT_WRITE));
    faults++;
}

static void fault_and_resume(long index UNUSED)
{
    own_page = forbidden_page();
    for (int i = 1; i <= 50; i++) {
        own_page[7] = (char)i;
        CHECK(own_page[7] == i && faults == i);
        MUST(mprotect((char *)own_page, PAGE, PROT_NONE));
    }
}

CASE(handler_may_block_and_then_retry_the_access)
{
    handle(SIGSEGV, grant_access, 0);
    crowd_run(SEVERAL, fault_and_resume);
}

static void touch_forbidden_page(long index UNUSED)
{
    *(volatile char *)forbidden_page() = 1;
}

static void read_past_the_file(long index UNUSED)
{
    CHECK(*(volatile char *)MUST(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, file_open(0), 0)));
}

static void divide_by(long zero)
{
    CHECK(getpid() / zero); /* NOLINT(clang-analyzer-core.DivideZero) */
}

static void recurse(long depth)
{
    volatile char used[KIB];
    used[0] = 0;
    if (depth < LONG_MAX)
        recurse(depth + 1);
    CHECK(!used[0]);
}

static void jump_out(int signal, siginfo_t *info UNUSED, void *context UNUSED)
{
    siglongjmp(escape, signal);
}

static void survive(Body *fault, int signal)
{
    handle(signal, jump_out, SA_ONSTACK);
    int caught = sigsetjmp(escape, true);
    if (!caught)
        fault(0);
    CHECK_EQ(caught, signal);
}

static void survive_every_fault(long index UNUSED)
{
    MUST(sigaltstack(&(stack_t){.ss_sp = malloc(128 * KIB), .ss_size = 128 * KIB}, NULL));
    for (int round = 0; round < 2; round++) {
        survive(touch_forbidden_page, SIGSEGV);
        survive(read_past_the_file, SIGBUS);
        survive(run_bad_instruction, SIGILL);
        if (division_by_zero_faults)
            survive(divide_by, SIGFPE);
        survive(recurse, SIGSEGV);
    }
}

CASE(handler_may_jump_out_even_of_a_stack_overflow)
{
    crowd_run(SEVERAL, survive_every_fault);
}

FATAL_CASE(bad_access_kills, SIGSEGV)
{
    thread_run(touch_forbidden_page, 0);
}

FATAL_CASE(bus_error_kills, SIGBUS)
{
    thread_run(read_past_the_file, 0);
}

FATAL_CASE(ignored_fault_kills, SIGILL)
{
    signal(SIGILL, SIG_IGN);
    thread_run(run_bad_instruction, 0);
}

FATAL_CASE(blocked_fault_kills_despite_a_handler, SIGILL)
{
    handle(SIGILL, do_nothing, 0);
    block(SIGILL);
    thread_run(run_bad_instruction, 0);
}

static void must_not_run(int signal, siginfo_t *info UNUSED, void *context UNUSED)
{
    FAIL("signal %d was handled", signal);
}

FATAL_CASE(overflow_without_an_alternate_stack_kills, SIGSEGV)
{
    handle(SIGSEGV, must_not_run, SA_ONSTACK);
    thread_run(recurse, 0);
}

static void raise_unhandled(int signal, siginfo_t *info UNUSED, void *context UNUSED)
{
    raise(signal);
}

FATAL_CASE(crash_reporter_may_raise_the_signal_again, SIGILL)
{
    handle(SIGILL, raise_unhandled, (int)SA_RESETHAND);
    thread_run(run_bad_instruction, 0);
}

static void call_abort(long index UNUSED)
{
    abort();
}

FATAL_CASE(abort_kills_even_if_blocked_and_handled, SIGABRT)
{
    handle(SIGABRT, do_nothing, 0);
    block(SIGABRT);
    thread_run(call_abort, 0);
}

FATAL_CASE(directed_signal_kills_the_whole_process, SIGHUP)
{
    pthread_t sleeper = thread_start(nap, 3600 * SECOND);
    settle();
    pthread_kill(sleeper, SIGHUP);
    thread_join(sleeper);
}

FATAL_CASE(pending_signal_kills_once_unblocked, SIGINT)
{
    make_first_thread();
    block(SIGINT);
    MUST(kill(getpid(), SIGINT));
    settle();
    CHECK(is_pending(SIGINT));
    unblock(SIGINT);
}
