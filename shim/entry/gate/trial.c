/* A kernel thread that is made for the purpose installs a copy which allows every call. */
#include "shim/entry/gate/trial.h"

#include <linux/filter.h>
#include <linux/prctl.h>
#include <linux/seccomp.h>

#include "shim/base/user_memory.h"
#include "shim/core/call/real.h"
#include "shim/core/thread/binding.h"

static PER_RUN struct {
    struct sock_fprog program;
    bool is_privileged; /* The caller has a filter already, and sysmon stands in for it. */
    long error;
    _Atomic int tid;
} trial;

static void install(M *m)
{
    if (trial.is_privileged)
        SYS(prctl, PR_SET_NO_NEW_PRIVS, true);
    trial.error = SYS(seccomp, SECCOMP_SET_MODE_FILTER, 0, &trial.program);
    trial.tid = m_tid(m);
}

/* The thread's filter would make TSYNC fail for as long as the kernel knows of it. */
static void run(void *unused)
{
    (void)unused;
    trial.error = 0;
    trial.tid = 0;
    if (m_start_service(install))
        while (!trial.tid || !SYS(tgkill, process_id, trial.tid, 0))
            thread_nap();
}

bool trial_fails(const Call *call)
{
    struct sock_fprog program;
    /* The kernel checks the flags before it looks for the program. */
    long error = TRY(call->thread, seccomp, call->arg[0], call->arg[1], 0);
    if ((error < 0 && error != -EFAULT) || COPY_IN(program, call->arg[2]) || !program.len ||
        program.len > BPF_MAXINSNS)
        return true;
    size_t size = program.len * sizeof *program.filter;
    struct sock_filter *code = pages_map(size);
    if (!code)
        return false;
    bool fails = arch_copy(code, program.filter, size);
    for (struct sock_filter *step = code; step < code + program.len; step++)
        if (step->code == (BPF_RET | BPF_A) || step->code == (BPF_RET | BPF_K))
            *step = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    if (!fails) {
        trial.program = (struct sock_fprog){program.len, code};
        trial.is_privileged = thread_bound(call->thread) & BOUND_FILTER;
        run_unfiltered(run, NULL);
        fails = trial.error == -EINVAL || trial.error == -EACCES;
    }
    pages_unmap(code, size);
    return fails;
}
