"""Checks that contenders give the same answers, before they are timed."""
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from .command import Command
from .result import Failed, Skipped

# Peers differ over what counts as a function, and perf over return addresses and gaps.
TOLERANCE = 0.01

SAMPLE_TIME = re.compile(r"\s(\d+\.\d+):")
FRAME = re.compile(r"\s+[0-9a-f]+ .*?(?:\+0x([0-9a-f]+))? \((.*)\)$")
JIT_MAP = re.compile(r"/perf-\d+\.map$")


def check_names(who: str, names: Sequence[str], aliases: Sequence[list[str]],
                tolerance: float = 0) -> None:
    """Each name must be one of its address's aliases."""
    if len(names) != len(aliases):
        raise Failed(f"{who} gave {len(names)} answers for {len(aliases)} addresses")
    wrong = [row for row, name in enumerate(names)
             if name not in aliases[row] and name.partition("@")[0] not in aliases[row]]
    if len(wrong) > (tolerance * len(names) + 1 if tolerance else 0):
        raise Failed(f"{who} disagrees on {len(wrong)} of {len(names)} addresses; in row "
                     f"{wrong[0]} it says {names[wrong[0]]}, not {aliases[wrong[0]][0]}")


def first_frames(lines: Iterable[str], limit: int) -> dict[tuple[str, int], tuple[str, bool]]:
    """From `perf script` text: by time and depth, the offset in a symbol, and if it is JIT code.

    Offsets stand for names, so that aliases and ways of demangling agree.
    """
    frames: dict[tuple[str, int], tuple[str, bool]] = {}
    seen: Counter[str] = Counter()
    time, depth = "", 0
    for line in lines:
        if frame := FRAME.match(line) if line.startswith("\t") else None:
            frames[time, depth] = (frame[1], bool(JIT_MAP.search(frame[2])))
            depth += 1
        elif header := SAMPLE_TIME.search(line):
            if len(frames) >= limit:
                break
            seen[header[1]] += 1
            time, depth = f"{header[1]}#{seen[header[1]]}", 0
            # A sample without a stack has its frame on the same line.
            if frame := FRAME.search(line, header.end()):
                frames[time, 0] = (frame[1], bool(JIT_MAP.search(frame[2])))
    return frames


def check_scripts(ours: Command, perfs: Command, limit: int) -> str:
    """Compares the frames that perf names, and describes the outcome.

    JIT frames are counted but not judged: where a map file reuses an address,
    perf does not take the later line.
    """
    found, expected = first_frames(ours.lines(), limit), first_frames(perfs.lines(), limit)
    total: Counter[bool] = Counter()
    equal: Counter[bool] = Counter()
    for key, (offset, is_jit) in expected.items():
        if offset:
            total[is_jit] += 1
            equal[is_jit] += key in found and found[key][0] == offset
    if not total[False]:
        raise Failed("perf names no frame; the recording must be of this machine")
    outcome = f"agrees with perf on {equal[False]:,} of {total[False]:,} frames in files"
    if equal[False] < (1 - TOLERANCE) * total[False]:
        raise Failed(f"symjet only {outcome}")
    return outcome + (f" and {equal[True]:,} of {total[True]:,} in JIT code" if total[True] else "")


def check_folded(ours: Command, perfs: Command) -> str:
    """Both must account for the same samples. perf puts a stack's count first."""
    found = sum(int(line.rpartition(" ")[2]) for line in ours.lines())
    expected = sum(int(line.partition(" ")[0]) for line in perfs.lines() if line[:1].isdigit())
    if not expected:
        raise Skipped("needs a recording made with -g")
    if abs(found - expected) > TOLERANCE * expected:
        raise Failed(f"symjet's stacks hold {found:,} samples, and perf's {expected:,}")
    return f"{found:,} samples, and perf counts {expected:,}"
