"""Rows that give the source lines and inlined frames of a vmlinux."""
import statistics
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from ..agreement import TOLERANCE
from ..bench import Bench
from ..command import Command, described, race
from ..peers import GSYMUTIL, LINE_PEER
from ..result import Failed, Result, Skipped, Target, quantity
from .library import thread_name

CHECKED = 65536

# For each level, its function and FILE:LINE:COLUMN. The outermost function is left out.
Chain = list[str]


@cache
def vmlinux(bench: Bench) -> Path:
    """As it was given, with its DWARF."""
    bench.input("vmlinux")
    path = bench.options.inputs["vmlinux"]
    if b"debug_line" not in Command(["readelf", "--wide", "--sections", path]).output():
        raise Skipped("needs a --vmlinux with DWARF")
    return path


def conversion(bench: Bench, gsym: Path) -> Command:
    return Command([GSYMUTIL, "--quiet", f"--convert={vmlinux(bench)}", f"--out-file={gsym}"])


@cache
def gsym_file(bench: Bench) -> Path:
    gsym = bench.scratch / "vmlinux.gsym"
    conversion(bench, gsym).output()
    return gsym


@cache
def harness(bench: Bench) -> Command:
    command = bench.harness(None).plus(f"--vmlinux={vmlinux(bench)}", "--lines")
    is_built = b"/gsym" in command.plus("--gsym=/dev/null", "--benchmark_list_tests").output()
    if not is_built or not bench.has_peer(GSYMUTIL):
        return command
    return command.plus(f"--gsym={gsym_file(bench)}")


@cache
def warm_rows(bench: Bench) -> tuple[dict[str, dict[str, float]], dict[str, str]]:
    return bench.medians(harness(bench), "lines/vmlinux/")


def gsym_note(row: dict[str, float]) -> str:
    return (f"{row['levels']:.2f} levels an address; GsymReader has no lines for "
            f"{row['without_lines']:.2%} of addresses, and differs on {row['disagreement']:.3%}")


def warm(bench: Bench, work: str, title: str, bound: float) -> Result:
    rows, commands = warm_rows(bench)
    result = Result(f"Batch call, lines of vmlinux, {title}", "ns",
                    {"symjet": rows[work]["ns_per_item"]}, "GsymReader", Target(bound),
                    commands=commands)
    if gsym := rows.get("gsym"):
        result.figures["GsymReader"] = gsym["ns_per_item"]
        result.notes.append(gsym_note(gsym))
    return result


def ids(bench: Bench) -> Result:
    return warm(bench, "ids", "ids", 60)


def strings(bench: Bench) -> Result:
    result = warm(bench, "strings", "all strings", 20)
    reading = quantity(warm_rows(bench)[0]["bytes"]["ns_per_item"], "ns")
    result.notes.append(f"symjet takes {reading} with a read of each string's first byte")
    return result


def compiling_threads(bench: Bench) -> Result:
    rows, commands = bench.medians(harness(bench), "compile/vmlinux/threads:")
    figures = {thread_name(count): row["real_time"] / 1e9 for count, row in rows.items()}
    note = f"{rows['1']['units']:,.0f} units, in {quantity(rows['1']['line_bytes'], 'B')}"
    return Result("A second thread, compiling the lines of vmlinux", "s", figures, "1 thread",
                  Target(1.7), "2 threads", [note], commands)


def resolve(bench: Bench, *words: str | Path) -> Command:
    return bench.symjet("resolve", "--no-demangle", "--inlines", "--fields",
                        "function,file,line,column,inlined", *words)


def contenders(bench: Bench, addresses: Path) -> dict[str, Command]:
    commands = {"symjet": resolve(bench, "--vmlinux", vmlinux(bench), addresses)}
    if bench.has_peer(LINE_PEER):
        commands[LINE_PEER] = Command([LINE_PEER, f"--obj={vmlinux(bench)}", "--no-demangle",
                                       f"@{addresses}"])
    return commands


def symjet_chains(lines: Iterable[str]) -> list[Chain]:
    chains: list[Chain] = [[]]
    for function, *place, inlined in (line.split("\t") for line in lines):
        text = ":".join(unknown if part == "-" else part
                        for part, unknown in zip(place, ("??", "0", "0")))
        chains[-1] += [function, text] if inlined == "1" else [text]
        if inlined == "0":
            chains.append([])
    return chains[:-1]


def llvm_chains(lines: Iterable[str]) -> list[Chain]:
    answers = (answer.split("\n") for answer in "\n".join(lines).strip().split("\n\n"))
    return [answer[:-2] + answer[-1:] for answer in answers]


@cache
def agreement(bench: Bench) -> list[str]:
    count = min(CHECKED, bench.sizes.line_addresses)
    commands = contenders(bench, bench.text_file("vmlinux", count))
    ours = symjet_chains(commands["symjet"].lines())
    if len(ours) != count:
        raise Failed(f"symjet gave {len(ours)} chains for {count} addresses")
    if LINE_PEER not in commands:
        return []
    same = sum(a == b for a, b in zip(ours, llvm_chains(commands[LINE_PEER].lines())))
    outcome = f"agrees with {LINE_PEER} on {same:,} of {count:,} chains"
    if same < (1 - TOLERANCE) * count:
        raise Failed(f"symjet only {outcome}")
    return [outcome]


def many(bench: Bench) -> dict[str, Command]:
    commands = contenders(bench, bench.text_file("vmlinux", bench.sizes.line_addresses))
    return commands | {"symjet -j1": commands["symjet"].plus("-j1")}


def command(bench: Bench) -> Result:
    notes, commands = agreement(bench), many(bench)
    figures = race(commands, bench.sizes.repetitions,
                   fewer={LINE_PEER: bench.sizes.slow_repetitions})
    return Result(f"Command, lines of {bench.sizes.line_addresses:,} addresses, vmlinux", "s",
                  figures, LINE_PEER, Target(15), notes=notes, commands=described(commands))


def memory(bench: Bench) -> Result:
    agreement(bench)
    commands = many(bench)
    figures: dict[str, float] = {name: each.peak_bytes() for name, each in commands.items()}
    return Result(f"Peak memory, lines of {bench.sizes.line_addresses:,} addresses, vmlinux", "B",
                  figures, LINE_PEER, Target(0.333, at_most=True), commands=described(commands))


def start(bench: Bench) -> Result:
    """Units differ in size, so each round asks for another address."""
    agreement(bench)
    address = bench.scratch / "address.txt"
    commands = contenders(bench, address)
    rounds = []
    for line in bench.pool("vmlinux").lines[:4 * bench.sizes.repetitions]:
        address.write_bytes(line)
        rounds.append(race(commands, 1, first_line=True))
    figures = {name: statistics.median(times[name] for times in rounds) for name in commands}
    return Result("Start to first line, vmlinux", "s", figures, LINE_PEER, Target(2),
                  commands=described(commands))
