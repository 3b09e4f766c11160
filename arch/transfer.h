/* The system calls that wait on the descriptor in their first argument. Callable anywhere. */
#pragma once

#include <sys/syscall.h>

typedef enum Transfer { NO_TRANSFER, TRANSFER_IN, TRANSFER_OUT } Transfer;

static inline Transfer transfer_of(long number)
{
    switch (number) {
    case SYS_read:
    case SYS_readv:
    case SYS_preadv2:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_accept:
    case SYS_accept4:
        return TRANSFER_IN;
    case SYS_write:
    case SYS_writev:
    case SYS_pwritev2:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
        return TRANSFER_OUT;
    default:
        return NO_TRANSFER;
    }
}
