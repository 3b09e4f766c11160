"""What differs between processors. The command only looks at programs for the one it runs on."""

import platform
from typing import NamedTuple


class Machine(NamedTuple):
    name: str
    elf_number: int
    sp: str
    pc: str
    switch_registers: tuple[str, ...]  # As arch_switch pushes them. The last is where it returns.
    mode_registers: tuple[str, ...]  # Prefixes of those that gdb needs in order to unwind at all.
    futex: int
    # The numbers of system calls, which never change.
    on_descriptor: dict[int, str]
    others: dict[int, str]


X86_64 = Machine(
    "x86-64", 62, "rsp", "rip", ("r15", "r14", "r13", "r12", "rbx", "rbp", "rip"), (), 202,
    {
        0: "read", 1: "write", 16: "ioctl", 17: "pread", 18: "pwrite", 19: "readv", 20: "writev",
        40: "sendfile", 42: "connect", 43: "accept", 44: "send", 45: "recv", 46: "sendmsg",
        47: "recvmsg", 72: "fcntl", 73: "flock", 74: "fsync", 75: "fdatasync", 232: "epoll_wait",
        242: "mq_send", 243: "mq_receive", 275: "splice", 281: "epoll_wait", 288: "accept",
        295: "preadv", 296: "pwritev", 299: "recvmmsg", 307: "sendmmsg", 327: "preadv",
        328: "pwritev", 426: "io_uring_enter", 441: "epoll_wait",
    },
    {
        2: "open", 7: "poll", 23: "select", 34: "pause", 35: "sleep", 58: "vfork", 61: "wait",
        65: "semop", 69: "msgsnd", 70: "msgrcv", 128: "sigwait", 130: "sigsuspend",
        208: "io_getevents", 220: "semop", 230: "sleep", 247: "wait", 257: "open", 270: "select",
        271: "poll", 449: "futex_waitv", 455: "futex",
    },
)  # fmt: skip

AARCH64 = Machine(
    "aarch64", 183, "sp", "pc", (*(f"x{n}" for n in range(19, 30)), "pc"),
    ("pauth_", "vg", "svg", "svcr", "tpidr", "cpsr"), 98,
    {
        22: "epoll_wait", 25: "fcntl", 29: "ioctl", 32: "flock", 63: "read", 64: "write",
        65: "readv", 66: "writev", 67: "pread", 68: "pwrite", 69: "preadv", 70: "pwritev",
        71: "sendfile", 76: "splice", 82: "fsync", 83: "fdatasync", 182: "mq_send",
        183: "mq_receive", 202: "accept", 203: "connect", 206: "send", 207: "recv", 211: "sendmsg",
        212: "recvmsg", 242: "accept", 243: "recvmmsg", 269: "sendmmsg", 286: "preadv",
        287: "pwritev", 426: "io_uring_enter", 441: "epoll_wait",
    },
    {
        4: "io_getevents", 56: "open", 72: "select", 73: "poll", 95: "wait", 101: "sleep",
        115: "sleep", 133: "sigsuspend", 137: "sigwait", 188: "msgrcv", 189: "msgsnd",
        192: "semop", 193: "semop", 260: "wait", 449: "futex_waitv", 455: "futex",
    },
)  # fmt: skip

MACHINE = AARCH64 if platform.machine() == "aarch64" else X86_64
