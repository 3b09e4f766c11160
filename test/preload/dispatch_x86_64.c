/* What depends on Syscall User Dispatch. */
#include "run.h"

Test(staying_off, no_syscall_user_dispatch)
{
    expect_off("obstacles", "no_dispatch");
}
