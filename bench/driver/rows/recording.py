"""Rows that race perf over a recording, and that show what inlined frames cost."""
from pathlib import Path

from ..agreement import check_folded, check_scripts
from ..bench import Bench, on_threads
from ..command import Command, described, race
from ..result import Result, Skipped, Target

SCRIPT = ("resolve", "--format", "perf-script")
FOLDED = ("report", "--format", "folded")
HALF_AGAIN = Target(1.5, at_most=True)


def recording(number: int, bench: Bench) -> Path:
    if number >= len(bench.options.recordings):
        raise Skipped("needs --recording")
    return bench.options.recordings[number]


def scripts(bench: Bench, path: Path) -> tuple[Command, Command]:
    return (bench.symjet(*SCRIPT, "--no-inlines", path),
            Command(["perf", "script", "--no-inline", "-i", path]))


def compare(bench: Bench, path: Path, result: Result, ours: Command, perfs: Command) -> Result:
    commands = on_threads(ours)
    if bench.has_peer("perf"):
        result.notes.append(check_scripts(*scripts(bench, path), bench.sizes.checked_frames))
        commands["perf"] = perfs
    result.figures = race(commands, bench.sizes.repetitions,
                          fewer={"perf": bench.sizes.slow_repetitions})
    result.commands = described(commands)
    return result


def title(work: str, path: Path) -> str:
    return f"{work}, {path.stat().st_size / 1e6:,.0f} MB recording"


def script(number: int, bench: Bench) -> Result:
    path = recording(number, bench)
    result = Result(title("perf-script output", path), "s", {}, "perf", Target(30))
    return compare(bench, path, result, *scripts(bench, path))


def folded(number: int, bench: Bench) -> Result:
    path = recording(number, bench)
    ours = bench.symjet(*FOLDED, "--no-inlines", path)
    perfs = Command(["perf", "report", "--no-inline", "--stdio", "--no-children", "-s", "comm",
                     "-g", "folded,0,caller,count", "-i", path])
    result = Result(title("Folded stacks", path), "s", {}, "perf", Target(25))
    if bench.has_peer("perf"):
        result.notes.append(check_folded(ours.plus("--weight", "samples"), perfs))
    return compare(bench, path, result, ours, perfs)


def with_inlines(work: str, words: tuple[str, ...], number: int, bench: Bench) -> Result:
    path = recording(number, bench)
    commands = {"symjet": bench.symjet(*words, "--inlines", path),
                "--no-inlines": bench.symjet(*words, "--no-inlines", path)}
    return Result(title(f"{work} with inlined frames", path), "s",
                  race(commands, bench.sizes.repetitions), "--no-inlines", HALF_AGAIN, "symjet",
                  commands=described(commands))


def script_inlines(number: int, bench: Bench) -> Result:
    return with_inlines("perf-script output", SCRIPT, number, bench)


def folded_inlines(number: int, bench: Bench) -> Result:
    return with_inlines("Folded stacks", FOLDED, number, bench)
