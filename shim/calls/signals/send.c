#include "shim/calls/signals/send.h"

#include "shim/base/user_memory.h"
#include "shim/core/call/real.h"
#include "shim/core/signal/process.h"
#include "shim/core/signal/queue.h"
#include "shim/core/thread/binding.h"
#include "shim/core/thread/ids.h"

/* A signal that a thread sends to its own process may be due before the call returns. */
long sys_pidfd_send_signal(Call *call)
{
    long result = real_try(call->thread, call->number, call->arg);
    if (!result)
        process_route_arrivals();
    return result;
}

long sys_kill(Call *call)
{
    if (thread_is_live_g((int)call->arg[0]))
        call->arg[0] = process_id;
    return sys_pidfd_send_signal(call);
}

/* Only a thread that names itself may say that the kernel or kill sent a signal. */
static bool is_forged(const Call *call, int target, const siginfo_t *info)
{
    return (info->si_code >= 0 || info->si_code == SI_TKILL) && target != PEEK(call->thread->tid);
}

long sys_rt_sigqueueinfo(Call *call)
{
    if ((int)call->arg[0] != PEEK(call->thread->tid))
        return sys_kill(call);
    long result = SYS(rt_sigqueueinfo, m_tid(m_current()), call->arg[1], call->arg[2]);
    process_route_arrivals();
    return result;
}

static long send_to_thread(int tid, const siginfo_t *info)
{
    int signal = info->si_signo;
    bool is_valid = signal >= 0 && signal <= SIGNAL_MAX;
    /* glibc skips a thread that seems gone, and credentials.c changes every kernel thread. */
    if (signal == SIGNAL_SETXID)
        return -ESRCH;
    Thread *thread = thread_lock_by_id(tid);
    if (!thread)
        return tid == process_id ? 0 : -ESRCH; /* The first thread lingers as a zombie. */
    SignalSet bit = is_valid && signal ? SIGNAL_BIT(signal) : 0;
    long result = bit & ~UNBLOCKABLE_SIGNALS ? queue_post(thread, info) : is_valid ? 0 : -EINVAL;
    lock_drop(&thread->lock);
    if (bit & UNBLOCKABLE_SIGNALS)
        SYS(kill, process_id, signal);
    if (bit & (STOP_SIGNALS | SIGNAL_BIT(SIGCONT)))
        queue_discard_everywhere(signal == SIGCONT ? STOP_SIGNALS : SIGNAL_BIT(SIGCONT));
    return result;
}

static void read_uid(void *uid)
{
    *(uid_t *)uid = (uid_t)SYS(getuid, 0);
}

static long kill_thread(int tid, int signal)
{
    siginfo_t info = {.si_signo = signal, .si_code = SI_TKILL};
    info.si_pid = process_id;
    run_unfiltered(read_uid, &info.si_uid);
    return send_to_thread(tid, &info);
}

long sys_tkill(Call *call)
{
    int tid = (int)call->arg[0];
    return tid >= THREAD_ID_MIN || tid == process_id ? kill_thread(tid, (int)call->arg[1])
                                                     : real_call(call);
}

static bool is_for_own_thread(const Call *call)
{
    return (int)call->arg[0] == process_id && (int)call->arg[1] > 0;
}

long sys_tgkill(Call *call)
{
    return is_for_own_thread(call) ? kill_thread((int)call->arg[1], (int)call->arg[2])
                                   : real_call(call);
}

long sys_rt_tgsigqueueinfo(Call *call)
{
    siginfo_t info;
    if (!is_for_own_thread(call))
        return real_call(call);
    if (COPY_IN(info, call->arg[3]))
        return -EFAULT;
    info.si_signo = (int)call->arg[2];
    return is_forged(call, (int)call->arg[1], &info) ? -EPERM
                                                     : send_to_thread((int)call->arg[1], &info);
}
