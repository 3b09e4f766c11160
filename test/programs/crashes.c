/* A core records the registers that a tracer sees at the last signal. They must be the program's.
 */
#include "support/common.h"

#include <sys/ptrace.h>
#include <sys/resource.h>

enum { BAD_ADDRESS = 24 };
static CrashSite *site;

static void crash(long is_blocked)
{
    if (is_blocked)
        block(SIGSEGV);
    reschedule();
    crash_at(BAD_ADDRESS, site);
    FAIL("the store did not fault");
}

static void crash_in_a_thread(long is_blocked)
{
    thread_run(crash, is_blocked);
}

static void crash_in_main(long is_blocked)
{
    make_first_thread();
    crash(is_blocked);
}

static pid_t start_traced(Body *body, long argument)
{
    Channel start = pipe_channel();
    pid_t child = MUST(fork());
    if (child == 0) {
        close(start.writer);
        MUST(setrlimit(RLIMIT_CORE, &(struct rlimit){0}));
        receive_byte(start.reader);
        body(argument);
        _exit(0);
    }
    require(!ptrace(PTRACE_SEIZE, child, 0L, (long)(PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL)),
            "ptrace");
    send_byte(start.writer, 'x');
    return child;
}

static void check_crash(Body *body, bool is_blocked)
{
    CrashSite seen = {0};
    siginfo_t info = {0};
    int status;
    site = shared_memory(sizeof *site);
    pid_t child = start_traced(body, is_blocked);
    for (pid_t task; (task = MUST(waitpid(-1, &status, __WALL))) != child || WIFSTOPPED(status);) {
        if (!WIFSTOPPED(status))
            continue;
        long signal = status >> 16 ? 0 : WSTOPSIG(status);
        if (signal == SIGSEGV) {
            seen = read_crash_site(task);
            MUST(ptrace(PTRACE_GETSIGINFO, task, 0L, &info));
        }
        CHECK(!ptrace(PTRACE_CONT, task, 0L, signal) || errno == ESRCH);
    }
    CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
    CHECK_EQ(seen.pc, site->pc);
    CHECK_EQ(seen.sp, site->sp);
    CHECK_EQ(seen.marker, site->marker);
    CHECK_EQ(info.si_code, SEGV_MAPERR);
    CHECK_EQ(info.si_addr, BAD_ADDRESS);
}

CASE(fatal_fault_shows_the_registers_of_its_thread)
{
    make_first_thread();
    check_crash(crash_in_a_thread, false);
    check_crash(crash_in_main, false);
}

CASE(blocked_fault_shows_the_registers_of_its_thread)
{
    make_first_thread();
    handle(SIGSEGV, do_nothing, 0);
    check_crash(crash_in_a_thread, true);
}
