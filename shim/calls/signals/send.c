#include "shim/calls/signals/send.h"

#include "shim/base/libc.h"
#include "shim/base/user_memory.h"
#include "shim/calls/signals/pidfd.h"
#include "shim/core/call/real.h"
#include "shim/core/signal/deliver.h"
#include "shim/core/signal/process.h"
#include "shim/core/signal/queue.h"
#include "shim/core/signal/sealed.h"
#include "shim/core/thread/binding.h"
#include "shim/core/thread/ids.h"

static void read_uid(void *uid)
{
    *(uid_t *)uid = is_sealed() ? sealed_uid() : (uid_t)SYS(getuid, 0);
}

static siginfo_t describe_sender(int signal, int code)
{
    siginfo_t info = {.si_signo = signal, .si_code = code};
    info.si_pid = process_id;
    run_unfiltered(read_uid, &info.si_uid);
    return info;
}

/* Only a thread that names itself may say that the kernel or kill sent a signal. */
static bool is_forged(const Call *call, int target, const siginfo_t *info)
{
    return (info->si_code >= 0 || info->si_code == SI_TKILL) && target != PEEK(call->thread->tid);
}

static void discard_opposites(int signal)
{
    if (signal_set_of(signal) & (STOP_SIGNALS | SIGNAL_BIT(SIGCONT)))
        queue_discard_everywhere(signal == SIGCONT ? STOP_SIGNALS : SIGNAL_BIT(SIGCONT));
}

/* For a call that may signal this process, in which case the signal is due before it returns. */
static long send_for_real(Call *call, int signal)
{
    long error = real_try(call->thread, call->number, call->arg);
    if (error || !signal)
        return error;
    if (SIGNAL_BIT(signal) & (RESERVED_SIGNALS | SIGNAL_BIT(SIGSTOP)))
        process_catch_up(signal);
    process_route_arrivals();
    return 0;
}

static bool is_own_id(int id)
{
    return id == process_id || thread_is_live_g(id);
}

/* kill and rt_sigqueueinfo, with the id of any Thread. Without `info` it goes to the kernel. */
static long send_to_process(Call *call, const siginfo_t *info)
{
    int signal = (int)call->arg[1], id = (int)call->arg[0];
    if (signal_set_of(signal))
        process_favour(signal, id);
    if (info && process_can_post(call->thread, signal)) {
        process_post(info);
        return 0;
    }
    discard_opposites(signal);
    call->arg[0] =
        id == call->thread->id && call->number != SYS_kill ? m_tid(m_current()) : process_id;
    return send_for_real(call, signal);
}

long sys_kill(Call *call)
{
    int id = (int)call->arg[0], signal = (int)call->arg[1];
    if (!is_own_id(id))
        return id > 0 ? real_try(call->thread, call->number, call->arg)
                      : send_for_real(call, signal);
    if (!process_can_post(call->thread, signal))
        return send_to_process(call, NULL);
    siginfo_t info = describe_sender(signal, SI_USER);
    return send_to_process(call, &info);
}

static long read_info(const Call *call, int target, int signal, long address, siginfo_t *info)
{
    if (COPY_IN(*info, address))
        return -EFAULT;
    info->si_signo = signal;
    return is_forged(call, target, info) ? -EPERM : 0;
}

long sys_rt_sigqueueinfo(Call *call)
{
    siginfo_t info;
    if (!is_own_id((int)call->arg[0]))
        return real_try(call->thread, call->number, call->arg);
    long error = read_info(call, (int)call->arg[0], (int)call->arg[1], call->arg[2], &info);
    return error ? error : send_to_process(call, &info);
}

static long send_to_thread(int tid, const siginfo_t *info)
{
    int signal = info->si_signo;
    Thread *thread = thread_lock_by_id(tid);
    if (!thread && tid != process_id) /* The first thread lingers as a zombie. */
        return -ESRCH;
    SignalSet bit = signal_set_of(signal);
    long result = signal && !bit ? -EINVAL : 0;
    if (!thread)
        return result;
    bool is_fatal = deliver_kills_at_once(thread, bit & ~UNBLOCKABLE_SIGNALS);
    if (bit & ~UNBLOCKABLE_SIGNALS && !is_fatal)
        result = queue_post(thread, info);
    lock_drop(&thread->lock);
    if (is_fatal)
        deliver_force(thread_current(), info);
    discard_opposites(signal);
    if (bit & UNBLOCKABLE_SIGNALS)
        SYS(tgkill, process_id, m_tid(m_current()), signal);
    return result;
}

static long kill_thread(int tid, int signal)
{
    siginfo_t info = describe_sender(signal, SI_TKILL);
    return send_to_thread(tid, &info);
}

long sys_pidfd_send_signal(Call *call)
{
    siginfo_t info;
    int signal = (int)call->arg[1], tid = pidfd_target(call);
    if (!tid)
        return send_for_real(call, signal);
    long error = TRY(call->thread, pidfd_send_signal, call->arg[0], 0, 0, call->arg[3]);
    if (error || !call->arg[2])
        return error ? error : kill_thread(tid, signal);
    if (COPY_IN(info, call->arg[2]))
        return -EFAULT;
    if (info.si_signo != signal)
        return -EINVAL;
    return is_forged(call, tid, &info) ? -EPERM : send_to_thread(tid, &info);
}

long sys_tkill(Call *call)
{
    int tid = thread_true_id((int)call->arg[0]);
    return tid >= THREAD_ID_MIN || tid == process_id ? kill_thread(tid, (int)call->arg[1])
                                                     : real_call(call);
}

static bool is_for_own_thread(const Call *call)
{
    return (int)call->arg[0] == process_id && (int)call->arg[1] > 0;
}

long sys_tgkill(Call *call)
{
    /* glibc skips a thread that seems gone, and credentials.c changes every kernel thread. */
    if ((int)call->arg[2] == SIGNAL_SETXID && is_for_own_thread(call) &&
        libc_is_wrapper(frame_pc(call->frame)))
        return -ESRCH;
    return is_for_own_thread(call) ? kill_thread((int)call->arg[1], (int)call->arg[2])
                                   : real_call(call);
}

long sys_rt_tgsigqueueinfo(Call *call)
{
    siginfo_t info;
    if (!is_for_own_thread(call))
        return real_call(call);
    long error = read_info(call, (int)call->arg[1], (int)call->arg[2], call->arg[3], &info);
    return error ? error : send_to_thread((int)call->arg[1], &info);
}
