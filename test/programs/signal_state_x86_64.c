/* The floating-point state in a signal's frame. */
#include "support/common.h"

#include <fpu_control.h>
#include <ucontext.h>

static void round_toward_zero_afterwards(int signal UNUSED, siginfo_t *info UNUSED, void *context)
{
    fpregset_t state = ((ucontext_t *)context)->uc_mcontext.fpregs;
    CHECK_EQ(state->cwd, _FPU_DEFAULT);
    state->cwd |= _FPU_RC_ZERO;
}

static void raise_and_check(long index UNUSED)
{
    fpu_control_t control;
    MUST(raise(SIGUSR1));
    _FPU_GETCW(control);
    CHECK_EQ(control, _FPU_DEFAULT | _FPU_RC_ZERO);
}

CASE(handler_may_change_an_x87_state_that_was_never_used)
{
    handle(SIGUSR1, round_toward_zero_afterwards, 0);
    thread_run(raise_and_check, 0);
}
