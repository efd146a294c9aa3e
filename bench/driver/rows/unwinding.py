"""Rows that race perf and samply over a recording of saved stacks."""
import json

from ..agreement import TOLERANCE
from ..bench import Bench, on_threads
from ..command import Command, described, race
from ..result import Failed, Result, Target


def script(bench: Bench) -> Command:
    return bench.symjet("resolve", "--format", "perf-script", "--no-inlines", bench.input("stacks"))


def perf(bench: Bench) -> Command:
    return Command(["perf", "script", "--no-inline", "-i", bench.input("stacks")])


def samply(bench: Bench) -> Command:
    return Command(["samply", "import", "--save-only", "-o", bench.scratch / "samply.json",
                    bench.input("stacks")])


def title(work: str, bench: Bench) -> str:
    return f"{work}, {bench.input('stacks').stat().st_size / 1e6:,.0f} MB of saved stacks"


def count(command: Command) -> tuple[int, int]:
    """Samples and frames. perf ends a stack that it cannot finish with a frame in no file."""
    samples = frames = 0
    for line in command.lines():
        samples += line[:1] not in ("", "\t")
        frames += line.startswith("\t") and not line.endswith("([unknown])")
    return samples, frames


def timed(bench: Bench, result: Result, ours: Command, peers: dict[str, Command]) -> Result:
    commands = on_threads(ours) | peers
    result.figures = race(commands, bench.sizes.repetitions)
    result.commands = described(commands)
    return result


def against_perf(bench: Bench) -> Result:
    result = Result(title("perf-script output", bench), "s", {}, "perf", Target(10))
    if not bench.has_peer("perf"):
        return timed(bench, result, script(bench), {})
    (samples, frames), (perf_samples, perf_frames) = count(script(bench)), count(perf(bench))
    outcome = (f"{frames:,} frames in {samples:,} samples, and perf has {perf_frames:,} in "
               f"{perf_samples:,}")
    if samples != perf_samples or frames < perf_frames:
        raise Failed(f"symjet has {outcome}")
    result.notes.append(outcome)
    return timed(bench, result, script(bench), {"perf": perf(bench)})


def against_samply(bench: Bench) -> Result:
    ours = bench.symjet("report", "--format", "folded", "--no-inlines", bench.input("stacks"))
    result = Result(title("Folded stacks with names", bench), "s", {}, "samply", Target(1))
    if not bench.has_peer("samply"):
        return timed(bench, result, ours, {})
    samply(bench).output()
    threads = json.loads((bench.scratch / "samply.json").read_bytes())["threads"]
    expected = sum(thread["samples"]["length"] for thread in threads)
    found = sum(int(line.rpartition(" ")[2])
                for line in ours.plus("--weight", "samples").lines())
    if abs(found - expected) > TOLERANCE * expected:
        raise Failed(f"symjet's stacks hold {found:,} samples, and samply's {expected:,}")
    result.notes.append(f"{found:,} samples, and samply counts {expected:,}")
    return timed(bench, result, ours, {"samply": samply(bench)})


def memory(bench: Bench) -> Result:
    peers = {"perf": perf(bench), "samply": samply(bench)}
    commands = on_threads(script(bench)) | {
        name: command for name, command in peers.items() if bench.has_peer(name)}
    figures: dict[str, float] = {name: each.peak_bytes() for name, each in commands.items()}
    return Result(title("Peak memory", bench), "B", figures, "perf", Target(1, at_most=True),
                  commands=described(commands))
