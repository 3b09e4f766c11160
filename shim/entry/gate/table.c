/* docs/compatibility.md describes these classes for users. */
#include "shim/entry/gate/table.h"

#include "shim/base/libc.h"
#include "shim/calls/futex/condition.h"
#include "shim/calls/futex/futex.h"
#include "shim/calls/futex/futex2.h"
#include "shim/calls/futex/inherit.h"
#include "shim/calls/futex/real_id.h"
#include "shim/calls/futex/rings.h"
#include "shim/calls/futex/robust.h"
#include "shim/calls/futex/turnstile.h"
#include "shim/calls/futex/waitv.h"
#include "shim/calls/io/descriptors.h"
#include "shim/calls/io/epolls.h"
#include "shim/calls/io/files_waits.h"
#include "shim/calls/io/poll.h"
#include "shim/calls/io/receive.h"
#include "shim/calls/io/select.h"
#include "shim/calls/io/sockets.h"
#include "shim/calls/io/terminal.h"
#include "shim/calls/io/transmit.h"
#include "shim/calls/memory/mappings.h"
#include "shim/calls/proc/listings.h"
#include "shim/calls/proc/marks.h"
#include "shim/calls/proc/paths.h"
#include "shim/calls/proc/thread_files.h"
#include "shim/calls/processes/children.h"
#include "shim/calls/signals/handlers.h"
#include "shim/calls/signals/pidfd.h"
#include "shim/calls/signals/send.h"
#include "shim/calls/signals/timers.h"
#include "shim/calls/signals/waits.h"
#include "shim/calls/threads/credentials.h"
#include "shim/calls/threads/foreign_calls.h"
#include "shim/calls/threads/identity.h"
#include "shim/calls/threads/make.h"
#include "shim/calls/threads/rseq.h"
#include "shim/calls/threads/scheduling.h"
#include "shim/calls/threads/state.h"
#include "shim/calls/time/cpu_clock.h"
#include "shim/calls/time/sleep.h"
#include "shim/calls/time/usage.h"
#include "shim/core/call/bound_call.h"
#include "shim/core/call/real.h"
#include "shim/core/thread/binding.h"
#include "shim/core/thread/gate_stack.h"
#include "shim/entry/gate/clone.h"
#include "shim/entry/gate/exit.h"
#include "shim/entry/gate/filter.h"
#include "shim/entry/gate/fork.h"
#include "shim/entry/gate/single.h"
#include "shim/entry/port/port.h"

/* Newer than some systems' headers. */
#ifndef SYS_futex_wake
enum { SYS_futex_wake = 454, SYS_futex_wait, SYS_futex_requeue };
#endif
#ifndef SYS_lsm_set_self_attr
enum { SYS_lsm_set_self_attr = 460 };
#endif

#define FD(argument) (1 << (argument))
#define RULE(name, handler, kind, fds) [SYS_##name] = {handler, CALL_##kind, fds, false}
#define BORROWING(name, handler, kind, fds) [SYS_##name] = {handler, CALL_##kind, fds, true}

/* These calls may add or remove code, which the port must follow. */
#define FOLLOWED(name, handler)                   \
    static long follow_##name(Call *call)         \
    {                                             \
        return port_change_memory(call, handler); \
    }

static long map_memory(Call *call)
{
    return rings_note_mapping(call, sys_mmap(call));
}

FOLLOWED(mmap, map_memory)
FOLLOWED(munmap, sys_munmap)
FOLLOWED(mremap, sys_mremap)
FOLLOWED(mprotect, sys_mprotect)
FOLLOWED(pkey_mprotect, sys_change_range)
FOLLOWED(madvise, sys_madvise)

static long follow_mask(Call *call)
{
    gate_stack_note_mask(call->thread, frame_pc(call->frame));
    return sys_rt_sigprocmask(call);
}

/* glibc makes this call in each new thread, once it has dealt with the rseq area. */
static long follow_start(Call *call)
{
    if (libc_is_wrapper(frame_pc(call->frame)))
        rseq_note_start(call->thread);
    return sys_set_robust_list(call);
}

static long set_policy(Call *call)
{
    long result = sys_set_scheduling(call);
    inherit_note_priorities();
    return result;
}

static long set_up_ring(Call *call)
{
    files_note_unseen_closes();
    return rings_note_setup(call, sys_binding_privately(call));
}

static long register_with_ring(Call *call)
{
    return rings_note_registration(call, sys_binding_privately(call));
}

static long enter_ring(Call *call)
{
    rings_inspect(call);
    return sys_io_uring_enter(call);
}

/* These calls may be given a descriptor of a Thread's file under /proc. */
#define MARKED(name, handler, use)                                                    \
    static long marked_##name(Call *call)                                             \
    {                                                                                 \
        return mark_is_possible((int)call->arg[0]) ? thread_file_##use(call, handler) \
                                                   : handler(call);                   \
    }

MARKED(read, sys_read, read)
MARKED(readv, sys_readv, read)
MARKED(pread, real_call, read)
MARKED(preadv2, sys_transfer_at, read)
MARKED(write, sys_write, write)
MARKED(writev, sys_writev, write)
MARKED(dup, sys_dup, duplicate)
MARKED(dup_onto, sys_dup_onto, duplicate)
MARKED(fcntl, sys_fcntl, duplicate)

static const Rule rules[] = {
    /* Threads and processes. */
    RULE(clone, sys_clone, BRIEF, 0),
    RULE(clone3, sys_clone3, BRIEF, 0),
    RULE(exit, sys_exit, BRIEF, 0),
    RULE(exit_group, sys_exit_group, BRIEF, 0),
    RULE(set_tid_address, sys_set_tid_address, BRIEF, 0),
    RULE(set_robust_list, follow_start, BRIEF, 0),
    RULE(get_robust_list, sys_get_robust_list, BRIEF, 0),
    RULE(getpid, sys_getpid, BRIEF, 0),
    RULE(gettid, sys_gettid, BRIEF, 0),
    BORROWING(execve, sys_exec, MAY_BLOCK, 0),
    BORROWING(execveat, sys_exec, MAY_BLOCK, FD(0)),
    RULE(wait4, sys_wait, BLOCKS, 0),
    RULE(waitid, sys_wait, BLOCKS, 0),

    /* Waiting. */
    RULE(futex, sys_futex, BRIEF, 0),
    RULE(futex_wake, sys_futex_wake, BRIEF, 0),
    RULE(futex_requeue, sys_futex_requeue, BRIEF, 0),
    RULE(futex_wait, sys_futex_wait, BLOCKS, 0),
    RULE(futex_waitv, sys_futex_waitv, BLOCKS, 0),
    RULE(nanosleep, sys_nanosleep, BLOCKS, 0),
    RULE(clock_nanosleep, sys_clock_nanosleep, BLOCKS, 0),
    RULE(sched_yield, sys_sched_yield, BRIEF, 0),

    /* Signals. */
    RULE(rt_sigaction, sys_rt_sigaction, BRIEF, 0),
    RULE(rt_sigprocmask, follow_mask, BRIEF, 0),
    RULE(rt_sigpending, sys_rt_sigpending, BRIEF, 0),
    RULE(sigaltstack, sys_sigaltstack, BRIEF, 0),
    RULE(kill, sys_kill, BRIEF, 0),
    RULE(tkill, sys_tkill, BRIEF, 0),
    RULE(tgkill, sys_tgkill, BRIEF, 0),
    RULE(rt_sigqueueinfo, sys_rt_sigqueueinfo, BRIEF, 0),
    RULE(rt_tgsigqueueinfo, sys_rt_tgsigqueueinfo, BRIEF, 0),
    RULE(pidfd_send_signal, sys_pidfd_send_signal, BRIEF, FD(0)),
    BORROWING(rt_sigreturn, sys_rt_sigreturn, BRIEF, 0),
    RULE(rt_sigsuspend, sys_rt_sigsuspend, BLOCKS, 0),
    RULE(rt_sigtimedwait, sys_rt_sigtimedwait, BLOCKS, 0),
    RULE(signalfd4, sys_signalfd, BRIEF, FD(0) | NEW_FD),
    BORROWING(timer_create, sys_timer_create, BRIEF, 0),
    RULE(timer_settime, sys_timer_settime, BRIEF, 0),
    RULE(timer_getoverrun, sys_timer_getoverrun, BRIEF, 0),
    RULE(timer_delete, sys_timer_delete, BRIEF, 0),
    RULE(setitimer, sys_set_process_timer, BRIEF, 0),

    /* Descriptors that park. */
    RULE(read, marked_read, MAY_BLOCK, FD(0)),
    RULE(readv, marked_readv, MAY_BLOCK, FD(0)),
    RULE(recvfrom, sys_recvfrom, MAY_BLOCK, FD(0)),
    RULE(recvmsg, sys_recvmsg, MAY_BLOCK, FD(0)),
    RULE(write, marked_write, MAY_BLOCK, FD(0)),
    RULE(writev, marked_writev, MAY_BLOCK, FD(0)),
    RULE(sendto, sys_sendto, MAY_BLOCK, FD(0)),
    RULE(sendmsg, sys_sendmsg, MAY_BLOCK, FD(0)),
    RULE(accept, sys_accept, MAY_BLOCK, FD(0) | NEW_FD),
    RULE(accept4, sys_accept, MAY_BLOCK, FD(0) | NEW_FD),
    RULE(ppoll, sys_ppoll, MAY_BLOCK, 0),
    RULE(pselect6, sys_pselect6, MAY_BLOCK, 0),
    RULE(epoll_pwait, sys_epoll_pwait, MAY_BLOCK, FD(0)),
    RULE(epoll_pwait2, sys_epoll_pwait2, MAY_BLOCK, FD(0)),

    /* Calls that change what weft knows of a descriptor. */
    RULE(socket, sys_socket, MAY_BLOCK, NEW_FD),
    RULE(socketpair, sys_socketpair, MAY_BLOCK, 0),
    RULE(pipe2, sys_pipe, BRIEF, 0),
    RULE(eventfd2, sys_eventfd, BRIEF, NEW_FD),
    RULE(epoll_create1, sys_epoll_create, BRIEF, NEW_FD),
    RULE(epoll_ctl, sys_epoll_ctl, BRIEF, FD(0) | FD(2)),
    RULE(setsockopt, sys_setsockopt, MAY_BLOCK, FD(0)),
    RULE(sendmmsg, sys_sendmmsg, MAY_BLOCK, FD(0)),
    RULE(memfd_create, real_call, MAY_BLOCK, NEW_FD),
    RULE(inotify_init1, real_call, MAY_BLOCK, NEW_FD),
    RULE(close, sys_close, MAY_BLOCK, FD(0)),
    RULE(fcntl, marked_fcntl, MAY_BLOCK, FD(0)),
    RULE(ioctl, sys_ioctl, MAY_BLOCK, FD(0)),
    RULE(dup, marked_dup, BRIEF, FD(0) | NEW_FD),
    RULE(dup3, marked_dup_onto, MAY_BLOCK, FD(0)),
    BORROWING(close_range, sys_close_range, MAY_BLOCK, 0),

    /* Paths that may name a thread. */
    RULE(openat, sys_openat, MAY_BLOCK, FD(0) | NEW_FD),
    RULE(openat2, sys_openat, MAY_BLOCK, FD(0) | NEW_FD),
    RULE(chdir, sys_on_path, MAY_BLOCK, 0),
    RULE(newfstatat, sys_on_path_at, MAY_BLOCK, FD(0)),
    RULE(statx, sys_on_path_at, MAY_BLOCK, FD(0)),
    RULE(faccessat, sys_on_path_at, MAY_BLOCK, FD(0)),
    RULE(faccessat2, sys_on_path_at, MAY_BLOCK, FD(0)),
    RULE(readlinkat, sys_on_path_at, MAY_BLOCK, FD(0)),
    RULE(getdents64, sys_getdents64, MAY_BLOCK, FD(0)),

    /* The address space. */
    RULE(mmap, follow_mmap, BRIEF, 0),
    RULE(munmap, follow_munmap, BRIEF, 0),
    RULE(mremap, follow_mremap, BRIEF, 0),
    RULE(mprotect, follow_mprotect, BRIEF, 0),
    RULE(pkey_mprotect, follow_pkey_mprotect, BRIEF, 0),
    RULE(madvise, follow_madvise, BRIEF, 0),
    RULE(mlock, sys_place_range, MAY_BLOCK, 0),
    RULE(mlock2, sys_place_range, MAY_BLOCK, 0),
    RULE(mbind, sys_place_range, MAY_BLOCK, 0),
    RULE(shmat, sys_shmat, BRIEF, 0),
    RULE(shmdt, sys_shmdt, BRIEF, 0),

    /* Calls that take a thread's id or clock. */
    RULE(getpgid, sys_about_thread, BRIEF, 0),
    RULE(getsid, sys_about_thread, BRIEF, 0),
    RULE(prlimit64, sys_about_thread, BRIEF, 0),
    RULE(pidfd_open, sys_pidfd_open, BRIEF, NEW_FD),
    RULE(process_vm_readv, sys_about_thread, MAY_BLOCK, 0),
    RULE(process_vm_writev, sys_about_thread, MAY_BLOCK, 0),
    RULE(migrate_pages, sys_about_thread, MAY_BLOCK, 0),
    RULE(move_pages, sys_about_thread, MAY_BLOCK, 0),
    RULE(kcmp, sys_about_thread, MAY_BLOCK, 0),
    RULE(capget, sys_capget, BRIEF, 0),
    RULE(clock_gettime, sys_clock_gettime, BRIEF, 0),
    RULE(clock_getres, sys_clock_getres, BRIEF, 0),
    RULE(getrusage, sys_getrusage, BRIEF, 0),
    RULE(sched_getaffinity, sys_get_scheduling, BRIEF, 0),
    RULE(sched_getparam, sys_get_scheduling, BRIEF, 0),
    RULE(sched_getscheduler, sys_get_scheduling, BRIEF, 0),
    RULE(sched_getattr, sys_get_scheduling, BRIEF, 0),
    RULE(sched_rr_get_interval, sys_get_scheduling, BRIEF, 0),
    RULE(getpriority, sys_get_priority, BRIEF, 0),
    RULE(ioprio_get, sys_get_priority, BRIEF, 0),

    /* Calls that change a kernel thread. */
    BORROWING(sched_setaffinity, sys_set_scheduling, BRIEF, 0),
    BORROWING(sched_setparam, set_policy, BRIEF, 0),
    BORROWING(sched_setscheduler, set_policy, BRIEF, 0),
    BORROWING(sched_setattr, set_policy, BRIEF, 0),
    BORROWING(setpriority, sys_set_priority, BRIEF, 0),
    BORROWING(ioprio_set, sys_set_priority, BRIEF, 0),
    BORROWING(setuid, sys_set_credentials, BRIEF, 0),
    BORROWING(setgid, sys_set_credentials, BRIEF, 0),
    BORROWING(setreuid, sys_set_credentials, BRIEF, 0),
    BORROWING(setregid, sys_set_credentials, BRIEF, 0),
    BORROWING(setresuid, sys_set_credentials, BRIEF, 0),
    BORROWING(setresgid, sys_set_credentials, BRIEF, 0),
    BORROWING(setgroups, sys_set_credentials, BRIEF, 0),
    BORROWING(capset, sys_capset, MAY_BLOCK, 0),
    BORROWING(prctl, sys_prctl_or_filter, MAY_BLOCK, 0),
    BORROWING(seccomp, sys_seccomp, MAY_BLOCK, 0),
    BORROWING(unshare, sys_unshare_or_stop, MAY_BLOCK, 0),
    BORROWING(personality, sys_personality, MAY_BLOCK, 0),
    BORROWING(perf_event_open, sys_perf_event_open, MAY_BLOCK, NEW_FD),
    BORROWING(setfsuid, sys_set_own_credentials, MAY_BLOCK, 0),
    BORROWING(setfsgid, sys_set_own_credentials, MAY_BLOCK, 0),
    BORROWING(add_key, sys_binding, MAY_BLOCK, 0),
    BORROWING(request_key, sys_binding, MAY_BLOCK, 0),
    BORROWING(keyctl, sys_binding, MAY_BLOCK, 0),
    BORROWING(set_mempolicy, sys_set_preference, MAY_BLOCK, 0),
    BORROWING(lsm_set_self_attr, sys_binding, MAY_BLOCK, 0),
    BORROWING(setns, sys_setns, MAY_BLOCK, FD(0)),
    BORROWING(landlock_restrict_self, sys_landlock_restrict_self, MAY_BLOCK, FD(0)),
    BORROWING(ptrace, sys_binding_privately, MAY_BLOCK, 0),
    RULE(rseq, sys_rseq, BRIEF, 0),
    BORROWING(io_uring_setup, set_up_ring, MAY_BLOCK, NEW_FD),
    BORROWING(io_uring_register, register_with_ring, MAY_BLOCK, 0),
    RULE(io_uring_enter, enter_ring, MAY_BLOCK, 0),

    /* Real calls that are sure to wait. */
    RULE(fsync, real_call, BLOCKS, FD(0)),
    RULE(fdatasync, real_call, BLOCKS, FD(0)),
    RULE(syncfs, real_call, BLOCKS, FD(0)),
    RULE(flock, files_call_keeping, MAY_BLOCK, FD(0)),
    RULE(sync, real_call, BLOCKS, 0),
    RULE(io_pgetevents, sys_io_pgetevents, MAY_BLOCK, 0),

    /* Real calls that never wait. */
    RULE(getppid, real_call, BRIEF, 0),
    RULE(getuid, real_call, BRIEF, 0),
    RULE(geteuid, real_call, BRIEF, 0),
    RULE(getgid, real_call, BRIEF, 0),
    RULE(getegid, real_call, BRIEF, 0),
    RULE(getresuid, real_call, BRIEF, 0),
    RULE(getresgid, real_call, BRIEF, 0),
    RULE(getgroups, real_call, BRIEF, 0),
    RULE(setpgid, real_call, BRIEF, 0),
    RULE(setsid, real_call, BRIEF, 0),
    RULE(umask, real_call, BRIEF, 0),
    RULE(uname, real_call, BRIEF, 0),
    RULE(sysinfo, real_call, BRIEF, 0),
    RULE(times, real_call, BRIEF, 0),
    RULE(gettimeofday, real_call, BRIEF, 0),
    RULE(getcpu, real_call, BRIEF, 0),
    RULE(getrlimit, real_call, BRIEF, 0),
    RULE(setrlimit, real_call, BRIEF, 0),
    RULE(brk, real_call, BRIEF, 0),
    RULE(getitimer, real_call, BRIEF, 0),
    RULE(timer_gettime, real_call, BRIEF, 0),
    RULE(sched_get_priority_max, real_call, BRIEF, 0),
    RULE(sched_get_priority_min, real_call, BRIEF, 0),
    RULE(timerfd_create, sys_timerfd_create, BRIEF, NEW_FD),
    RULE(mincore, real_call, BRIEF, 0),
    RULE(pkey_alloc, real_call, BRIEF, 0),
    RULE(pkey_free, real_call, BRIEF, 0),
    RULE(get_mempolicy, real_call, BRIEF, 0),
    RULE(getsockname, real_call, BRIEF, FD(0)),
    RULE(getpeername, real_call, BRIEF, FD(0)),
    RULE(getsockopt, real_call, BRIEF, FD(0)),
    RULE(listen, real_call, BRIEF, FD(0)),
    RULE(shutdown, real_call, BRIEF, FD(0)),
    RULE(timerfd_settime, real_call, BRIEF, FD(0)),
    RULE(timerfd_gettime, real_call, BRIEF, FD(0)),

    /* Real calls that may wait, and take descriptors. Those that take none need no entry. */
    RULE(fstat, sys_fstat, MAY_BLOCK, FD(0)),
    RULE(fstatfs, real_call, MAY_BLOCK, FD(0)),
    RULE(lseek, real_call, MAY_BLOCK, FD(0)),
    RULE(pread64, marked_pread, MAY_BLOCK, FD(0)),
    RULE(pwrite64, real_call, MAY_BLOCK, FD(0)),
    RULE(preadv, marked_pread, MAY_BLOCK, FD(0)),
    RULE(pwritev, real_call, MAY_BLOCK, FD(0)),
    RULE(preadv2, marked_preadv2, MAY_BLOCK, FD(0)),
    RULE(pwritev2, sys_transfer_at, MAY_BLOCK, FD(0)),
    RULE(connect, files_call_keeping, MAY_BLOCK, FD(0)),
    RULE(bind, real_call, MAY_BLOCK, FD(0)),
    RULE(recvmmsg, files_call_keeping, MAY_BLOCK, FD(0)),
    RULE(vmsplice, files_call_keeping, MAY_BLOCK, FD(0)),
    RULE(ftruncate, real_call, MAY_BLOCK, FD(0)),
    RULE(fallocate, real_call, MAY_BLOCK, FD(0)),
    RULE(fadvise64, real_call, MAY_BLOCK, FD(0)),
    RULE(readahead, real_call, MAY_BLOCK, FD(0)),
    RULE(sync_file_range, real_call, MAY_BLOCK, FD(0)),
    RULE(fchdir, real_call, MAY_BLOCK, FD(0)),
    RULE(fchmod, real_call, MAY_BLOCK, FD(0)),
    RULE(fchown, real_call, MAY_BLOCK, FD(0)),
    RULE(fgetxattr, real_call, MAY_BLOCK, FD(0)),
    RULE(fsetxattr, real_call, MAY_BLOCK, FD(0)),
    RULE(flistxattr, real_call, MAY_BLOCK, FD(0)),
    RULE(fremovexattr, real_call, MAY_BLOCK, FD(0)),
    RULE(mkdirat, real_call, MAY_BLOCK, FD(0)),
    RULE(mknodat, real_call, MAY_BLOCK, FD(0)),
    RULE(unlinkat, real_call, MAY_BLOCK, FD(0)),
    RULE(fchmodat, real_call, MAY_BLOCK, FD(0)),
    RULE(fchownat, real_call, MAY_BLOCK, FD(0)),
    RULE(utimensat, real_call, MAY_BLOCK, FD(0)),
    RULE(name_to_handle_at, real_call, MAY_BLOCK, FD(0)),
    RULE(open_by_handle_at, real_call, MAY_BLOCK, FD(0) | NEW_FD),
    RULE(inotify_add_watch, real_call, MAY_BLOCK, FD(0)),
    RULE(inotify_rm_watch, real_call, MAY_BLOCK, FD(0)),
    RULE(fanotify_mark, real_call, MAY_BLOCK, FD(0)),
    RULE(mq_timedsend, files_call_keeping, MAY_BLOCK, FD(0)),
    RULE(mq_timedreceive, files_call_keeping, MAY_BLOCK, FD(0)),
    RULE(mq_notify, real_call, MAY_BLOCK, FD(0)),
    RULE(mq_getsetattr, real_call, MAY_BLOCK, FD(0)),
    RULE(pidfd_getfd, real_call, MAY_BLOCK, FD(0) | NEW_FD),
    RULE(process_madvise, real_call, MAY_BLOCK, FD(0)),
    RULE(process_mrelease, real_call, MAY_BLOCK, FD(0)),
    RULE(finit_module, real_call, MAY_BLOCK, FD(0)),
    RULE(sendfile, files_call_keeping_both, MAY_BLOCK, FD(0) | FD(1)),
    RULE(tee, files_call_keeping_both, MAY_BLOCK, FD(0) | FD(1)),
    RULE(splice, files_call_keeping_both, MAY_BLOCK, FD(0) | FD(2)),
    RULE(copy_file_range, files_call_keeping_both, MAY_BLOCK, FD(0) | FD(2)),
    RULE(linkat, real_call, MAY_BLOCK, FD(0) | FD(2)),
    RULE(renameat, real_call, MAY_BLOCK, FD(0) | FD(2)),
    RULE(renameat2, real_call, MAY_BLOCK, FD(0) | FD(2)),
    RULE(symlinkat, real_call, MAY_BLOCK, FD(1)),

#ifdef __x86_64__
    /* Old forms of the calls above, and calls of its own, which no later processor has. */
    RULE(fork, sys_fork, BRIEF, 0),
    RULE(vfork, sys_vfork, BRIEF, 0),
    RULE(pause, sys_pause, BLOCKS, 0),
    RULE(signalfd, sys_signalfd, BRIEF, FD(0) | NEW_FD),
    RULE(poll, sys_poll, MAY_BLOCK, 0),
    RULE(select, sys_select, MAY_BLOCK, 0),
    RULE(epoll_wait, sys_epoll_wait, MAY_BLOCK, FD(0)),
    RULE(pipe, sys_pipe, BRIEF, 0),
    RULE(eventfd, sys_eventfd, BRIEF, NEW_FD),
    RULE(epoll_create, sys_epoll_create, BRIEF, NEW_FD),
    RULE(dup2, marked_dup_onto, MAY_BLOCK, FD(0)),
    RULE(open, sys_open, MAY_BLOCK, NEW_FD),
    RULE(creat, real_call, MAY_BLOCK, NEW_FD),
    RULE(inotify_init, real_call, MAY_BLOCK, NEW_FD),
    RULE(stat, sys_on_path, MAY_BLOCK, 0),
    RULE(lstat, sys_on_path, MAY_BLOCK, 0),
    RULE(access, sys_on_path, MAY_BLOCK, 0),
    RULE(readlink, sys_on_path, MAY_BLOCK, 0),
    BORROWING(arch_prctl, sys_arch_prctl, MAY_BLOCK, 0),
    BORROWING(iopl, sys_binding, MAY_BLOCK, 0),
    BORROWING(ioperm, sys_binding, MAY_BLOCK, 0),
    BORROWING(set_thread_area, sys_binding, MAY_BLOCK, 0),
    RULE(getpgrp, real_call, BRIEF, 0),
    RULE(time, real_call, BRIEF, 0),
    RULE(alarm, sys_set_process_timer, BRIEF, 0),
    RULE(getdents, real_call, MAY_BLOCK, FD(0)),
    RULE(futimesat, real_call, MAY_BLOCK, FD(0)),
#endif
};

static const Rule own_rules[] = {
    [CALL_HOLD_REAL_ID - CALL_OWN_FIRST] = {.handler = sys_hold_real_id},
    [CALL_DROP_REAL_ID - CALL_OWN_FIRST] = {.handler = sys_drop_real_id},
    [CALL_ENTER_TURNSTILE - CALL_OWN_FIRST] = {.handler = sys_enter_turnstile},
    [CALL_LEAVE_TURNSTILE - CALL_OWN_FIRST] = {.handler = sys_leave_turnstile},
    [CALL_PREPARE_TO_INHERIT - CALL_OWN_FIRST] = {.handler = sys_prepare_to_inherit},
    [CALL_CONDITION_WAIT - CALL_OWN_FIRST] = {.handler = sys_condition_wait},
    [CALL_CONDITION_WAKE - CALL_OWN_FIRST] = {.handler = sys_condition_wake},
    [CALL_CONDITION_LEAVE - CALL_OWN_FIRST] = {.handler = sys_condition_leave},
    [CALL_NOTE_CANCEL - CALL_OWN_FIRST] = {.handler = sys_note_cancel},
    [CALL_FOREIGN_ENTER - CALL_OWN_FIRST] = {.handler = sys_foreign_enter},
    [CALL_FOREIGN_LEAVE - CALL_OWN_FIRST] = {.handler = sys_foreign_leave},
    [CALL_PROVIDE_RSEQ - CALL_OWN_FIRST] = {.handler = sys_provide_rseq},
};

const Rule *table_rule(long number)
{
    static const Rule other = {real_call, CALL_MAY_BLOCK, 0, false};
    if ((size_t)number < COUNT_OF(rules))
        return rules[number].handler ? &rules[number] : &other;
    size_t own = number - CALL_OWN_FIRST;
    return own < COUNT_OF(own_rules) ? &own_rules[own] : &other;
}
