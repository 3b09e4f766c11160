"""Says in words what a system call waits for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from .layout import Layout

# x86-64 numbers, which never change.
FUTEX = 202
ON_DESCRIPTOR = {
    0: "read", 1: "write", 16: "ioctl", 17: "pread", 18: "pwrite", 19: "readv", 20: "writev",
    40: "sendfile", 42: "connect", 43: "accept", 44: "send", 45: "recv", 46: "sendmsg",
    47: "recvmsg", 72: "fcntl", 73: "flock", 74: "fsync", 75: "fdatasync", 232: "epoll_wait",
    242: "mq_send", 243: "mq_receive", 275: "splice", 281: "epoll_wait", 288: "accept",
    295: "preadv", 296: "pwritev", 299: "recvmmsg", 307: "sendmmsg", 327: "preadv",
    328: "pwritev", 426: "io_uring_enter", 441: "epoll_wait",
}  # fmt: skip
OTHERS = {
    2: "open", 7: "poll", 23: "select", 34: "pause", 35: "sleep", 58: "vfork", 61: "wait",
    65: "semop", 69: "msgsnd", 70: "msgrcv", 128: "sigwait", 130: "sigsuspend",
    208: "io_getevents", 220: "semop", 230: "sleep", 247: "wait", 257: "open", 270: "select",
    271: "poll", 449: "futex_waitv", 455: "futex",
}  # fmt: skip

FUTEX_COMMAND, FUTEX_OWNER = 0x7F, 0x3FFFFFFF
FUTEX_LOCK_PI = (6, 13)
CONTENDED = 2  # glibc's lock word while there are waiters.


class Call(NamedTuple):
    number: int
    arguments: list[int]


@dataclass
class Describer:
    layout: Layout
    ids: set[int]
    by_exit_word: dict[int, int]
    describe_fd: Callable[[int], str]

    def futex(self, address: int, command: int, expected: int) -> str:
        if address in self.by_exit_word:
            return f"join {self.by_exit_word[address]}"
        owner = 0
        if command & FUTEX_COMMAND in FUTEX_LOCK_PI:
            owner = self.layout.integer(address, 4) & FUTEX_OWNER
        elif expected == CONTENDED:
            owner = self.layout.fetch("pthread_mutex_t.__data.__owner", address)
        return f"mutex {address:#x} held by {owner}" if owner in self.ids else f"futex {address:#x}"

    def describe(self, call: Call) -> str:
        first = call.arguments[0]
        if call.number == FUTEX:
            return self.futex(first, call.arguments[1], call.arguments[2] & 0xFFFFFFFF)
        if call.number == self.layout["CALL_CONDITION_WAIT"]:
            # The argument starts with its place in the futex table.
            return f"condition {self.layout.fetch('FutexWait.key', first):#x}"
        if call.number in ON_DESCRIPTOR:
            fd = first & 0xFFFFFFFF
            return f"{ON_DESCRIPTOR[call.number]} fd {fd} {self.describe_fd(fd)}".rstrip()
        return OTHERS.get(call.number, f"system call {call.number}")
