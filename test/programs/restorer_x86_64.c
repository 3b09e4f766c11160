/* A second signal may land anywhere in the code to which a handler returns. */
#include "support/common.h"

#include <ucontext.h>

enum { FLAG_TRAP = 0x100 };

static volatile int steps;
static volatile pid_t child = -1;

/* Sets the trap flag and returns, so that the first trap comes at the restorer's start. */
Handler step_out;
__asm__(".text\n"
        "step_out: pushfq\n"
        "orl $0x100, (%rsp)\n"
        "popfq\n"
        "ret");

static void fork_at_second_step(int signal UNUSED, siginfo_t *info UNUSED, void *context)
{
    if (++steps < 2)
        return;
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~FLAG_TRAP;
    child = MUST(fork());
}

CASE(child_of_a_fork_there_returns_too)
{
    make_first_thread();
    handle(SIGUSR1, step_out, 0);
    handle(SIGTRAP, fork_at_second_step, 0);
    MUST(raise(SIGUSR1));
    CHECK_EQ(steps, 2);
    if (!child)
        _exit(0);
    child_join(child);
}
