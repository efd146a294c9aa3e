"""The samples of an x86-64 recording from scripts/record-stacks, read without perf or symjet."""
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# ip, tid, time, addr, callchain, period, regs_user, stack_user and data_src
SAMPLE_TYPE = 0xb12f
REGISTERS = ("rax rbx rcx rdx rsi rdi rbp rsp rip flags cs ss "
             "r8 r9 r10 r11 r12 r13 r14 r15").split()
COMM, FORK, SAMPLE, MMAP2 = 3, 7, 9, 10
IS_EXEC = IS_DATA = 1 << 13


class Map(NamedTuple):
    start: int
    size: int
    file_offset: int
    path: bytes
    is_code: bool


class Thread(NamedTuple):
    """As a sample caught it."""
    registers: dict[str, int]
    stack: memoryview
    maps: tuple[Map, ...]  # since the latest exec, the newest first
    dropped: tuple[Map, ...]  # by an exec

    def word_at(self, addr: int) -> int | None:
        into = addr - self.registers["rsp"]
        return int.from_bytes(self.stack[into:into + 8], "little") \
            if 0 <= into <= len(self.stack) - 8 else None

    def code_at(self, addr: int, or_data: bool = False) -> tuple[bytes, int] | None:
        """Its file, and its offset there."""
        for start, size, file_offset, path, is_code in self.maps:
            if start <= addr < start + size:
                return (path, addr - start + file_offset) if is_code or or_data else None
        return None


def records(path: Path) -> list[tuple[int, int, int, memoryview]]:
    """The time, type, flags and body of each, by time."""
    data = memoryview(path.read_bytes())
    attr, _, at, size = struct.unpack_from("4Q", data, 24)
    if struct.unpack_from("Q", data, attr + 24)[0] != SAMPLE_TYPE:
        sys.exit(f"{path}: its samples are not like those of scripts/record-stacks")
    found = []
    end = at + size
    while at < end:
        kind, flags, length = struct.unpack_from("IHH", data, at)
        body = data[at + 8:at + length]
        if kind in (COMM, FORK, SAMPLE, MMAP2):
            time, = struct.unpack_from("Q", body, 16 if kind == SAMPLE else len(body) - 8)
            found.append((time, kind, flags, body))
        at += length
    return sorted(found, key=lambda record: record[0])


def thread_of(body: memoryview, maps: tuple[Map, ...], dropped: tuple[Map, ...]) -> Thread:
    words = body.cast("Q")
    abi = 6 + words[5]
    registers = dict(zip(REGISTERS, words[abi + 1:])) if words[abi] else {}
    at = abi + 1 + len(registers)
    valid = words[at + 1 + words[at] // 8] if words[at] else 0
    return Thread(registers, body[8 * (at + 1):][:valid], maps, dropped)


def threads(path: Path) -> Iterator[Thread]:
    maps: dict[int, tuple[Map, ...]] = {}
    dropped: dict[int, tuple[Map, ...]] = {}
    for _, kind, flags, body in records(path):
        pid, parent = struct.unpack_from("2I", body, 8 if kind == SAMPLE else 0)
        if kind == SAMPLE:
            yield thread_of(body, maps.get(pid, ()), dropped.get(pid, ()))
        elif kind == MMAP2:
            start, size, file_offset = struct.unpack_from("3Q", body, 8)
            name = bytes(body[64:]).partition(b"\0")[0]
            maps[pid] = (Map(start, size, file_offset, name, not flags & IS_DATA),
                         *maps.get(pid, ()))
        elif kind == FORK:
            maps[pid], dropped[pid] = maps.get(parent, ()), dropped.get(parent, ())
        elif flags & IS_EXEC:
            dropped[pid] = maps.pop(pid, ()) + dropped.get(pid, ())
