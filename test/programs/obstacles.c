/* Conditions that keep weft off, and one that looks like them but does not. */
#include "support/common.h"
#include "support/filter.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>

static const Rule harmless = {.number = SYS_acct, .verdict = SECCOMP_RET_ERRNO | EPERM};
static pthread_barrier_t barrier;

static void meet(long index UNUSED)
{
    reschedule();
    pthread_barrier_wait(&barrier);
}

SCENARIO(use_threads)
{
    pthread_barrier_init(&barrier, NULL, SEVERAL);
    crowd_run(SEVERAL, meet);
}

CASE(inherited_filter_is_no_obstacle)
{
    filter_install(harmless, 0);
    scenario_exec("use_threads");
}

SCENARIO(own_filter)
{
    filter_install(harmless, 0);
    case_use_threads();
}

/* What a kernel before 5.11 answers. */
SCENARIO(no_dispatch)
{
    Rule rule = {SYS_prctl, 0, ~0U, PR_SET_SYSCALL_USER_DISPATCH, SECCOMP_RET_ERRNO | EINVAL};
    filter_install(rule, 0);
    scenario_exec("use_threads");
}

/* systemd's MemoryDenyWriteExecute on a kernel before 6.3. */
SCENARIO(writable_code_filtered)
{
    uint32_t refuse = SECCOMP_RET_ERRNO | EPERM, both = PROT_WRITE | PROT_EXEC;
    filter_install((Rule){SYS_mmap, 2, both, both, refuse}, 0);
    filter_install((Rule){SYS_mprotect, 2, PROT_EXEC, PROT_EXEC, refuse}, 0);
    filter_install((Rule){SYS_pkey_mprotect, 2, PROT_EXEC, PROT_EXEC, refuse}, 0);
    scenario_exec("use_threads");
}

/* The same setting on any kernel, with systemd's own fallback. */
SCENARIO(writable_code_denied)
{
    enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1 };
    if (prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0) == 0)
        scenario_exec("use_threads");
    case_writable_code_filtered();
}

SCENARIO(raw_kernel_thread)
{
    CHECK_GE(start_raw_thread(), 1);
    case_use_threads();
}

static void use_threads_in_handler(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    case_use_threads();
}

SCENARIO(alternate_stack)
{
    static char room[MIB];
    MUST(sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, NULL));
    handle(SIGUSR1, use_threads_in_handler, SA_ONSTACK);
    MUST(raise(SIGUSR1));
}
