"""Says in words what a system call waits for."""

from collections.abc import Callable, Container
from dataclasses import dataclass
from typing import NamedTuple

from .layout import Layout
from .machine import MACHINE

FUTEX_COMMAND, FUTEX_OWNER = 0x7F, 0x3FFFFFFF
FUTEX_LOCK_PI = (6, 13)
CONTENDED = 2  # glibc's lock word while there are waiters.


class Call(NamedTuple):
    number: int
    arguments: list[int]


@dataclass
class Describer:
    layout: Layout
    ids: Container[int]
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
        if call.number == MACHINE.futex:
            return self.futex(first, call.arguments[1], call.arguments[2] & 0xFFFFFFFF)
        if call.number == self.layout["CALL_CONDITION_WAIT"]:
            return f"condition {self.layout.fetch('Waiter.condition', first):#x}"
        if call.number in MACHINE.on_descriptor:
            fd = first & 0xFFFFFFFF
            return f"{MACHINE.on_descriptor[call.number]} fd {fd} {self.describe_fd(fd)}".rstrip()
        return MACHINE.others.get(call.number, f"system call {call.number}")
