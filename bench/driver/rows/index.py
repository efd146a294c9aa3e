"""Rows that make a file's stored index and answer from it, beside LLVM's GSYM."""
import os
import re
import shutil
import statistics
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from ..agreement import TOLERANCE
from ..bench import Bench, on_threads
from ..command import Command, described, race
from ..peers import GSYMUTIL
from ..result import ALL, ONE, Failed, Result, Skipped, Target, quantity
from . import lines
from .lines import Chain

THREADS = len(os.sched_getaffinity(0))
GSYMUTIL_ALL = f"{GSYMUTIL}, {THREADS} threads"
GSYM_LEVEL = re.compile(r"(?:0x\w+:)? +(.*?)(?: \+ \d+)? @ (.*:\d+)( \[inlined\])?$")


def indexing(bench: Bench, store: Path) -> Command:
    return bench.symjet("index", "-o", store, lines.with_dwarf(bench))


@cache
def stored(bench: Bench) -> tuple[Path, Path]:
    """A store, and the one index in it."""
    store = bench.scratch / "store"
    if b"Build ID" not in Command(["readelf", "--notes", lines.with_dwarf(bench)]).output():
        raise Skipped("needs a file with a build-id")
    indexing(bench, store).output()
    [index] = store.glob(".build-id/*/*.symjet")
    return store, index


def building(bench: Bench, measure: Callable[[Command], float],
             rounds: int) -> tuple[dict[str, float], dict[str, str]]:
    """Each contender in turn writes to an empty folder."""
    agreement(bench)
    folder = bench.scratch / "built"
    commands = on_threads(indexing(bench, folder))
    if bench.has_peer(GSYMUTIL):
        conversion = lines.conversion(bench, folder / "lines.gsym")
        commands[GSYMUTIL_ALL] = conversion.plus(f"--num-threads={THREADS}")
        commands[GSYMUTIL] = conversion.plus("--num-threads=1")
    figures: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, each in commands.items():
            folder.mkdir()
            figures[name].append(measure(each))
            shutil.rmtree(folder)
    return {name: statistics.median(each) for name, each in figures.items()}, described(commands)


def build(bench: Bench) -> Result:
    figures, commands = building(bench, Command.seconds, bench.sizes.repetitions)
    return Result(f"Indexing {lines.title(bench)}", "s", figures, GSYMUTIL_ALL, Target(4),
                  commands=commands)


def memory(bench: Bench) -> Result:
    figures, commands = building(bench, Command.peak_bytes, 1)
    return Result(f"Peak memory, indexing {lines.title(bench)}", "B", figures, GSYMUTIL_ALL,
                  Target(0.333, at_most=True), commands=commands)


def size(bench: Bench) -> Result:
    agreement(bench)
    figures: dict[str, float] = {"symjet": stored(bench)[1].stat().st_size}
    if bench.has_peer(GSYMUTIL):
        figures[GSYMUTIL] = lines.gsym_file(bench).stat().st_size
    return Result(f"Size of the index of {lines.title(bench)}", "B", figures, GSYMUTIL,
                  Target(2, at_most=True), "symjet")


def visit(bench: Bench) -> Result:
    harness = lines.harness(bench).plus(f"--index={stored(bench)[0]}")
    rows, commands = bench.medians(harness, f"index/{lines.scene(bench)}/")
    empty = quantity(rows["empty-engine"]["real_time"], "ns")
    result = Result("Open an index, five lookups with lines, close; in all", "s",
                    {ONE: rows["symjet"]["real_time"] / 1e9}, "GsymReader", Target(1), ONE,
                    notes=[f"an engine that does nothing takes {empty}"], commands=commands)
    if gsym := rows.get("gsym"):
        result.figures["GsymReader"] = gsym["real_time"] / 1e9
        result.notes.append(lines.gsym_note(gsym))
    return result


def contenders(bench: Bench, count: int) -> dict[str, Command]:
    """Each line of input names its file: by build-id for symjet, and by path for the peer."""
    store, index = stored(bench)
    addresses = lines.addresses(bench, count).read_text().split()
    ours, theirs = bench.scratch / f"build-ids-{count}.txt", bench.scratch / f"gsym-{count}.txt"
    build_id = index.parent.name + index.stem
    ours.write_text("".join(f"{build_id} {address}\n" for address in addresses))
    commands = on_threads(lines.resolve(bench, "--input-format", "build-id", "--from", "objdump",
                                        "--debug-dir", store, ours))
    if bench.has_peer(GSYMUTIL):
        gsym = lines.gsym_file(bench)
        theirs.write_text("".join(f"{address} {gsym}\n" for address in addresses))
        commands[GSYMUTIL] = Command([GSYMUTIL, "--addresses-from-stdin"], theirs)
    return commands


def gsym_chains(output: Iterable[str]) -> list[Chain]:
    """Without columns. An address that has no lines has an empty chain."""
    chains: list[Chain] = [[]]
    for line in output:
        if level := GSYM_LEVEL.match(line):
            chains[-1] += [level[1], level[2]] if level[3] else [level[2]]
        elif not line:
            chains.append([])
    return chains[:-1]


@cache
def agreement(bench: Bench) -> list[str]:
    count = min(lines.CHECKED, bench.sizes.line_addresses)
    commands = contenders(bench, count)
    rows = list(commands[ALL].lines())
    direct = lines.resolve(bench, "--elf", lines.with_dwarf(bench), lines.addresses(bench, count))
    if rows != list(direct.lines()):
        raise Failed("the index answers otherwise than the file that it was made from")
    if GSYMUTIL not in commands:
        return []
    ours, theirs = lines.symjet_chains(rows), gsym_chains(commands[GSYMUTIL].lines())
    if not len(ours) == len(theirs) == count:
        raise Failed(f"{len(ours)} and {len(theirs)} chains for {count} addresses")
    compared = [[re.sub(r":\d+$", "", part) for part in a] == b for a, b in zip(ours, theirs) if b]
    outcome = (f"agrees with {GSYMUTIL} on {sum(compared):,} of the {len(compared):,} chains that "
               f"it has for {count:,} addresses")
    if len(compared) < 0.9 * count or compared.count(False) > TOLERANCE * count:
        raise Failed(f"symjet only {outcome}")
    return [outcome]


def command(bench: Bench) -> Result:
    notes, commands = agreement(bench), contenders(bench, bench.sizes.line_addresses)
    figures = race(commands, bench.sizes.repetitions,
                   fewer={GSYMUTIL: bench.sizes.slow_repetitions})
    return Result(f"Command, lines of {bench.sizes.line_addresses:,} addresses, from an index", "s",
                  figures, GSYMUTIL, Target(12), notes=notes, commands=described(commands))
