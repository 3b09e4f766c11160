/* The old calls that aarch64 never had. A program's call number is an int, so none equals these. */
#pragma once

#define ABSENT_CALL(n) (-(1L << 32) - (n))

#define SYS_open ABSENT_CALL(1)
#define SYS_readlink ABSENT_CALL(2)
#define SYS_poll ABSENT_CALL(3)
#define SYS_select ABSENT_CALL(4)
#define SYS_epoll_wait ABSENT_CALL(5)
#define SYS_pause ABSENT_CALL(6)

/* The call that libc's poll makes, and so the one that a program's filter allows. */
#define ARCH_SYS_POLL SYS_ppoll
#define ARCH_POLL_AT_ONCE ((long)&(struct timespec){0})
