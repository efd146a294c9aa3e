"""Judges user stacks by unwinding them once more, from the tables that readelf prints.

symjet's stack must be that one, and each of its callers must follow a call instruction.
Where perf's differs, the saved registers and stack must show what perf did instead.
"""
import atexit
import re
import tempfile
from bisect import bisect_right
from functools import cache
from pathlib import Path
from typing import NamedTuple

import oracle
from saved_stacks import Thread

UNEXPLAINED = "UNEXPLAINED"
# perf prints it for a return address that it has read as 0.
NOTHING = 2**64 - 1
PRESERVED = ("rbx", "rbp", "r12", "r13", "r14", "r15")
IN_SIGNAL_FRAME = "r8 r9 r10 r11 r12 r13 r14 r15 rdi rsi rbp rbx rdx rax rcx rsp rip".split()
CALL = re.compile(rb"(?:\xe8....|\xff(?:[\x10-\x13\x16\x17\xd0-\xd7]|[\x14\x50-\x53\x55-\x57].|"
                  rb"\x54..|[\x15\x90-\x93\x95-\x97]....|\x14[\x05\x0d\x15\x1d\x25\x2d\x35\x3d"
                  rb"\xc5\xcd\xd5\xdd\xe5\xed\xf5\xfd]....|\x94.....))\Z", re.DOTALL)
WHOLE, SHORT, NO_RULES, NO_CODE = "whole", "short", "no rules", "no code"

Registers = dict[str, int]


class Row(NamedTuple):
    start: int
    end: int  # of its function
    is_signal: bool
    heading: str
    cells: str


class Unwound(NamedTuple):
    frames: list[Registers]
    end: str


@cache
def file_of(dso: bytes) -> Path:
    """The recording is this machine's, so this process's vDSO serves."""
    if dso != b"[vdso]":
        return Path(dso.decode())
    start, end = (int(addr, 16) for addr in re.findall(
        r"(\w+)-(\w+) .*\[vdso\]", Path("/proc/self/maps").read_text())[0])
    with open("/proc/self/mem", "rb", buffering=0) as memory, \
            tempfile.NamedTemporaryFile(delete=False) as copy:
        atexit.register(Path(copy.name).unlink)
        memory.seek(start)
        copy.write(memory.read(end - start))
    return Path(copy.name)


@cache
def contents(dso: bytes) -> bytes:
    return file_of(dso).read_bytes() if file_of(dso).is_file() else b""


@cache
def tables(dso: bytes) -> tuple[list[Row], list[tuple[int, ...]], int]:
    """Its rows; the offset, address and size of each segment; and its entry point."""
    headers = oracle.readelf("-l", file_of(dso)).decode()
    listing = oracle.readelf("--debug-dump=frames-interp,no-follow-links", file_of(dso)).decode()
    cies: dict[str, tuple[bool, list[str]]] = {}
    rows = []
    for entry in listing.split("\n\n"):
        title, *lines = entry.strip("\n").split("\n")
        if " CIE " in title:
            cies[title[:8]] = ('S"' in title, lines)
        elif fde := re.search(r"cie=(\w+) pc=(\w+)\.\.(\w+)", title):
            is_signal, initial = cies[fde[1]]
            for line in lines[1:] or [fde[2] + line[16:] for line in initial[1:]]:
                rows.append(Row(int(line[:16], 16), int(fde[3], 16), is_signal,
                                (lines or initial)[0], line))
    loads = re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+)", headers)
    return (sorted(rows, key=lambda row: row.start),
            [tuple(int(field, 16) for field in load) for load in loads],
            int(re.findall(r"Entry point (\w+)", headers)[0], 16))


@cache
def rules_at(dso: bytes, file_offset: int) -> dict[str, str]:
    """By readelf's names of the columns. Without an FDE, only the entry point has any."""
    rows, loads, entry_point = tables(dso)
    addr = next((file_offset - offset + start for offset, start, size in loads
                 if offset <= file_offset < offset + size), 0)
    rank = bisect_right(rows, addr, key=lambda row: row.start)
    if not rank or addr >= rows[rank - 1].end:
        is_start = (rows[rank - 1].end if rank else 0) <= entry_point <= addr < entry_point + 128
        return {"ra": "u"} if is_start else {}
    row = rows[rank - 1]
    cells = re.sub(r"r\d+ \((\w+)\)", r"\1", row.cells).split()
    return {"is_signal": "yes"} if row.is_signal else dict(zip(row.heading.split(), cells))


def follows_call(thread: Thread, addr: int) -> bool:
    code = thread.code_at(addr - 1)
    return code is not None and CALL.search(contents(code[0])[code[1] - 7:code[1] + 1]) is not None


def step(thread: Thread, frame: Registers, rules: dict[str, str]) -> Registers:
    """The caller's registers. They lack "rip" if that lies beyond the copy."""
    if "is_signal" in rules:
        slots = {name: frame["rsp"] + 40 + 8 * i for i, name in enumerate(IN_SIGNAL_FRAME)}
        caller = {"interrupted": 1}
    else:
        base, _, offset = rules["CFA"].partition("+")
        cfa = frame[base] + int(offset)
        caller = {name: frame[name] for name in PRESERVED if name in frame} | {"rsp": cfa}
        if rules["ra"] in frame:
            caller["rip"] = frame[rules["ra"]]
        slots = {"rip" if name == "ra" else name: cfa + int(rule[1:])
                 for name, rule in rules.items() if rule.startswith("c-")}
    # A slot that has been popped lies below the copy.
    return caller | {name: word for name, slot in slots.items()
                     if (word := thread.word_at(slot)) is not None}


def rules_of_stub(thread: Thread, frame: Registers, claimed: list[int]) -> dict[str, str]:
    """readelf evaluates no expression, as a PLT has, and start-up code has no FDE. Both push
    little. So symjet's caller is taken if it is near the top; all further ones then test that."""
    for words in range(4):
        if claimed and thread.word_at(frame["rsp"] + 8 * words) == claimed[0]:
            saved = {"rbp": "c-16"} if frame.get("rbp") == frame["rsp"] + 8 * words - 8 else {}
            return {"CFA": f"rsp+{8 * words + 8}", "ra": "c-8"} | saved
    return {}


def unwind(thread: Thread, claimed: list[int]) -> Unwound:
    frames = [thread.registers | {"interrupted": 1}]
    while code := thread.code_at(frames[-1]["rip"] - ("interrupted" not in frames[-1])):
        rules = rules_at(*code)
        if rules.get("ra") == "u":
            return Unwound(frames, WHOLE)
        if not rules or rules.get("CFA") == "exp":
            rules = rules_of_stub(thread, frames[-1], claimed[len(frames):])
        if not rules:
            return Unwound(frames, NO_RULES if thread.stack else SHORT)
        caller = step(thread, frames[-1], rules)
        if "rip" not in caller:
            return Unwound(frames, SHORT)
        frames.append(caller)
    return Unwound(frames[:-1] or frames, NO_CODE)


def callers_follow_calls(thread: Thread, frames: list[Registers]) -> bool:
    """Nothing calls a signal's trampoline, or the code that it returns to."""
    return all("interrupted" in frame or "interrupted" in caller or
               follows_call(thread, frame["rip"])
               for frame, caller in zip(frames, frames[1:] + [{}]))


def is_same(thread: Thread, addr: int, printed: int, is_caller: bool) -> bool:
    """perf prints an offset in the file, and for a caller one less."""
    code = thread.code_at(addr - is_caller, or_data=True)
    return printed == addr - is_caller or code is not None and printed == code[1]


def judge(thread: Thread, perf: list[int], ours: list[int], is_in_exec: bool) -> tuple[str, int]:
    """The kind of a sample's user stacks, and how many frames they begin with in common."""
    if not thread.registers:
        return UNEXPLAINED if perf or ours else "same", 0
    frames, end = unwind(thread, ours)
    if is_in_exec and not ours and not thread.code_at(thread.registers["rip"]):
        return ("perf unwinds a program that exec has dropped (the records)" if perf
                else "same"), 0
    if ours != [frame["rip"] for frame in frames] or not callers_follow_calls(thread, frames):
        return UNEXPLAINED, 0
    common = 0
    while common < min(len(perf), len(ours)) and \
            is_same(thread, ours[common], perf[common], "interrupted" not in frames[common]):
        common += 1
    return kind_of(thread, Unwound(frames, end), perf[common:], common), common


def kind_of(thread: Thread, unwound: Unwound, perf_rest: list[int], common: int) -> str:
    frames, end = unwound
    if not common:
        return "perf leaves out the user's frame if no stack was saved (the records)" \
            if not perf_rest and not thread.stack else UNEXPLAINED
    if common == len(frames) and not perf_rest:
        return "same"
    is_nothing = perf_rest == [NOTHING]
    if common == len(frames) and is_nothing and end == SHORT:
        return "perf adds a frame of 0 where the copy ends (readelf, the saved stack)"
    if common < len(frames) and is_nothing and \
            frames[common]["rsp"] == thread.registers["rsp"] + len(thread.stack):
        return "perf reads the last word of the copy as 0 (the saved stack)"
    cause = why_perf_lacks_rules(thread, frames[common - 1]["rip"])
    if cause and common < len(frames) and (not perf_rest or is_nothing):
        return f"perf stops in {cause}"
    if cause and perf_rest and any(is_same(thread, addr, perf_rest[0], True)
                                   for addr in after_record(thread, frames[common - 1])):
        return f"perf takes rbp for a frame pointer in {cause}"
    if not perf_rest and has_popped_rbp(thread) and \
            rules_of(thread, frames[common - 1]).get("CFA", "").startswith("rbp"):
        return "perf loses rbp in an epilogue, whose rules still name its slot (readelf)"
    for frame, caller in zip(frames, frames[1:common]):
        if (cause := why_perf_lacks_rules(thread, frame["rip"])) and \
                caller["rip"] in after_record(thread, frame):
            return f"perf loses the stack pointer after it follows rbp in {cause}"
    return UNEXPLAINED


def rules_of(thread: Thread, frame: Registers) -> dict[str, str]:
    code = thread.code_at(frame["rip"] - ("interrupted" not in frame))
    return rules_at(*code) if code else {}


def has_popped_rbp(thread: Thread) -> bool:
    rules = rules_of(thread, thread.registers | {"interrupted": 1})
    base, _, size = rules.get("CFA", "").partition("+")
    slot = rules.get("rbp", "")
    return base == "rsp" and slot.startswith("c-") and int(slot[2:]) > int(size)


def why_perf_lacks_rules(thread: Thread, addr: int) -> str | None:
    """perf keeps maps across an exec, and seeks a file's rules by the lowest that it has."""
    dso, file_offset = thread.code_at(addr) or (b"", 0)
    if dso == b"[vdso]":
        return "the vDSO, of which it has no copy (the records)"
    if any(old.path == dso and old.start - old.file_offset < addr - file_offset
           for old in thread.dropped):
        return "a file that was mapped lower before an exec (the records)"
    return None if not dso or rules_at(dso, file_offset) else "code without an FDE (readelf)"


def after_record(thread: Thread, frame: Registers) -> list[int]:
    """The word above where rbp points, if that is in the stack or in a file."""
    slot = frame.get("rbp", 0) + 8
    if word := thread.word_at(slot):
        return [word]
    path, offset = thread.code_at(slot, or_data=True) or (b"", 0)
    return [int.from_bytes(contents(path)[offset:offset + 8], "little")]
