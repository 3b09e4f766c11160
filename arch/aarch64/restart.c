/* A call that the kernel has rewound looks exactly like one that has not begun: same PC, same
 * registers. Taking one for the other would fail a call that never waited, or restart one that must
 * fail. So weft's handler lacks SA_RESTART, every interrupted call ends with EINTR, and this file
 * says which of them the kernel would have restarted. signal(7) lists the others. */
#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include "arch/aarch64/state.h"
#include "arch/transfer.h"

static bool has_timeout(long fd, int direction)
{
    struct timeval timeout = {0};
    socklen_t size = sizeof timeout;
    arch_syscall(SYS_getsockopt, fd, SOL_SOCKET, direction, (long)&timeout, (long)&size, 0);
    return timeout.tv_sec || timeout.tv_usec;
}

static bool is_timed_wait(const long args[6])
{
    int operation = (int)args[1] & FUTEX_CMD_MASK;
    return (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) && args[3];
}

static bool never_restarts(long number)
{
    switch (number) {
    case SYS_close:
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
    case SYS_msgrcv:
    case SYS_msgsnd:
    case SYS_semop:
    case SYS_semtimedop:
    case SYS_io_getevents:
    case SYS_io_pgetevents:
    case SYS_io_uring_enter:
        return true;
    default:
        return false;
    }
}

bool call_restarts(long number, const long args[6], bool may_ask)
{
    Transfer transfer =
        number == SYS_sendfile || number == SYS_connect ? TRANSFER_OUT : transfer_of(number);
    if (transfer)
        return !may_ask ||
               !has_timeout(args[0], transfer == TRANSFER_IN ? SO_RCVTIMEO : SO_SNDTIMEO);
    switch (number) {
    case SYS_splice:
        return !may_ask ||
               (!has_timeout(args[0], SO_RCVTIMEO) && !has_timeout(args[2], SO_SNDTIMEO));
    case SYS_futex:
        return !is_timed_wait(args);
    default:
        return !never_restarts(number);
    }
}
