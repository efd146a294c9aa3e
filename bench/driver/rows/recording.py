"""Rows that race perf over a recording."""
from ..agreement import check_folded, check_scripts
from ..bench import Bench
from ..command import Command, described, race
from ..result import Result, Target


def scripts(bench: Bench) -> tuple[Command, Command]:
    path = bench.input("recording")
    return (bench.symjet("resolve", "--format", "perf-script", "--no-inlines", path),
            Command(["perf", "script", "--no-inline", "-i", path]))


def compare(bench: Bench, result: Result, ours: Command, perfs: Command) -> Result:
    commands = bench.with_routines(ours) | {"symjet -j1": ours.plus("-j1")}
    if bench.has_peer("perf"):
        result.notes.append(check_scripts(*scripts(bench), bench.sizes.checked_frames))
        commands["perf"] = perfs
    result.figures = race(commands, bench.sizes.repetitions,
                          fewer={"perf": bench.sizes.slow_repetitions})
    result.commands = described(commands)
    return result


def title(work: str, bench: Bench) -> str:
    return f"{work}, {bench.input('recording').stat().st_size / 1e6:,.0f} MB recording"


def script(bench: Bench) -> Result:
    result = Result(title("perf-script output", bench), "s", {}, "perf", Target(20))
    return compare(bench, result, *scripts(bench))


def folded(bench: Bench) -> Result:
    path = bench.input("recording")
    ours = bench.symjet("report", "--format", "folded", "--no-inlines", path)
    perfs = Command(["perf", "report", "--no-inline", "--stdio", "--no-children", "-s", "comm",
                     "-g", "folded,0,caller,count", "-i", path])
    result = Result(title("Folded stacks", bench), "s", {}, "perf", Target(25))
    if bench.has_peer("perf"):
        result.notes.append(check_folded(ours, perfs))
    return compare(bench, result, ours, perfs)
