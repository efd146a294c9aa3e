"""The row that pipes samples to the command, and watches its memory."""
import fcntl
import re
import subprocess
import time
from array import array
from contextlib import suppress
from pathlib import Path

from ..bench import Bench
from ..command import Command
from ..result import Result, Target, quantity

SAMPLE_BYTES = 16
PIPE_BYTES = 1 << 20
# Two runs of one length differ by a few percent.
SAME_PEAK = Target(1.1, at_most=True)


def as_samples(u64: bytes) -> bytes:
    """Puts a zero pid and zero flags before each address."""
    words = array("Q", bytes(2 * len(u64)))
    words[1::2] = array("Q", u64)
    return words.tobytes()


def peak_so_far(pid: int) -> int:
    """wait4() would report this interpreter's size, which a child has until its exec."""
    found = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 if found else 0


def feed(command: Command, block: bytes, count: int) -> tuple[int, float]:
    """Gives the peak resident bytes, and the seconds taken."""
    start = time.perf_counter()
    most = 0
    with command.running(subprocess.DEVNULL, piped=True) as process:
        assert process.stdin
        with suppress(OSError):
            fcntl.fcntl(process.stdin, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
        sent, total = 0, count * SAMPLE_BYTES
        while sent < total:
            at = sent % len(block)
            sent += process.stdin.write(memoryview(block)[at:at + total - sent])
        most = peak_so_far(process.pid)
        process.stdin.close()
        while process.poll() is None:
            most = max(most, peak_so_far(process.pid))
            time.sleep(0.001)
    return most, time.perf_counter() - start


def peak(bench: Bench) -> Result:
    scene = next((name for name in ("vmlinux", "elf", "kallsyms") if name in bench.options.inputs),
                 "vmlinux")
    command = bench.resolve(scene, "--input-format", "sample", "--format", "binary")
    block = as_samples(bench.pool(scene).u64)
    short, long = (f"{count:,} samples"
                   for count in (bench.sizes.short_stream, bench.sizes.long_stream))
    short_peak, _ = feed(command, block, bench.sizes.short_stream)
    long_peak, seconds = feed(command, block, bench.sizes.long_stream)
    return Result(f"Peak memory, {long} piped", "B", {long: long_peak, short: short_peak}, short,
                  SAME_PEAK, long, [f"{long} took {quantity(seconds, 's')}, the pipe included"],
                  {"symjet": str(command)})
