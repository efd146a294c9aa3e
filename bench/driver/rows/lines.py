"""Rows that give the source lines and inlined frames of --vmlinux, or else of --elf."""
import os
import statistics
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from ..agreement import TOLERANCE
from ..bench import Bench, on_threads
from ..command import Command, described, race
from ..peers import GSYMUTIL, LLVM_SYMBOLIZER
from ..result import ALL, ONE, Failed, Result, Skipped, Target, quantity
from . import library

CHECKED = 65536

# For each level, its function and FILE:LINE:COLUMN. The outermost function is left out.
Chain = list[str]


def scene(bench: Bench) -> str:
    return "elf" if {"elf", "vmlinux"} & bench.options.inputs.keys() == {"elf"} else "vmlinux"


def title(bench: Bench) -> str:
    return library.title(scene(bench), bench)


def addresses(bench: Bench, count: int) -> Path:
    return bench.text_file(scene(bench), count)


@cache
def with_dwarf(bench: Bench) -> Path:
    path = bench.pool(scene(bench)).whole
    if b"debug_line" not in Command(["readelf", "--wide", "--sections", path]).output():
        raise Skipped("needs a file with DWARF")
    return path


def conversion(bench: Bench, gsym: Path) -> Command:
    return Command([GSYMUTIL, "--quiet", f"--convert={with_dwarf(bench)}", f"--out-file={gsym}"])


@cache
def gsym_file(bench: Bench) -> Path:
    gsym = bench.scratch / "lines.gsym"
    conversion(bench, gsym).output()
    return gsym


@cache
def harness(bench: Bench) -> Command:
    with_dwarf(bench)
    command = bench.harness(scene(bench)).plus("--lines")
    is_built = b"/gsym" in command.plus("--gsym=/dev/null", "--benchmark_list_tests").output()
    if not is_built or not bench.has_peer(GSYMUTIL):
        return command
    return command.plus(f"--gsym={gsym_file(bench)}")


@cache
def warm_rows(bench: Bench) -> tuple[dict[str, dict[str, float]], dict[str, str]]:
    return bench.medians(harness(bench), f"lines/{scene(bench)}/")


def gsym_note(row: dict[str, float]) -> str:
    return (f"{row['levels']:.2f} levels an address; GsymReader has no lines for "
            f"{row['without_lines']:.2%} of addresses, and differs on {row['disagreement']:.3%}")


def warm(bench: Bench, work: str, product: str, bound: float) -> Result:
    rows, commands = warm_rows(bench)
    result = Result(f"Batch call, lines of {title(bench)}, {product}", "ns",
                    {ONE: rows[work]["ns_per_item"]}, "GsymReader", Target(bound), ONE,
                    commands=commands)
    if gsym := rows.get("gsym"):
        result.figures["GsymReader"] = gsym["ns_per_item"]
        result.notes.append(gsym_note(gsym))
    return result


def ids(bench: Bench) -> Result:
    return warm(bench, "ids", "to ids", 60)


def strings(bench: Bench) -> Result:
    result = warm(bench, "strings", "to strings", 20)
    reading = quantity(warm_rows(bench)[0]["bytes"]["ns_per_item"], "ns")
    result.notes.append(f"symjet takes {reading} with a read of each string's first byte")
    return result


def compiling_threads(bench: Bench) -> Result:
    rows, commands = bench.medians(harness(bench), f"compile/{scene(bench)}/threads:")
    figures = {library.thread_name(count): row["real_time"] / 1e9 for count, row in rows.items()}
    note = f"{rows['1']['units']:,.0f} units, in {quantity(rows['1']['line_bytes'], 'B')}"
    return Result(f"A second thread, compiling the lines of {title(bench)}", "s", figures,
                  "1 thread", Target(1.7), "2 threads", [note], commands)


def resolve(bench: Bench, *words: str | Path) -> Command:
    return bench.symjet("resolve", "--no-demangle", "--inlines", "--fields",
                        "function,file,line,column,inlined", *words)


def contenders(bench: Bench, given: Path) -> dict[str, Command]:
    commands = on_threads(resolve(bench, f"--{scene(bench)}", with_dwarf(bench), given))
    if bench.has_peer(LLVM_SYMBOLIZER):
        commands[LLVM_SYMBOLIZER] = Command([LLVM_SYMBOLIZER, f"--obj={with_dwarf(bench)}",
                                             "--no-demangle", f"@{given}"])
    return commands


def symjet_chains(lines: Iterable[str]) -> list[Chain]:
    chains: list[Chain] = [[]]
    for function, *place, inlined in (line.split("\t") for line in lines):
        text = ":".join(unknown if part == "-" else part
                        for part, unknown in zip(place, ("??", "0", "0")))
        chains[-1] += [function, text] if inlined == "1" else [text]
        if inlined == "0":
            chains.append([])
    return [["??:0:0"] if len(chain) == 1 and chain[0].endswith(":0:0") else chain
            for chain in chains[:-1]]


def llvm_chains(lines: Iterable[str]) -> list[Chain]:
    answers = (answer.split("\n") for answer in "\n".join(lines).strip().split("\n\n"))
    # For code without DWARF, LLVM gives the symbol table's file name and line 0.
    return [["??:0:0"] if len(answer) == 2 and answer[1].endswith(":0:0")
            else answer[:-2] + answer[-1:] for answer in answers]


@cache
def agreement(bench: Bench) -> list[str]:
    count = min(CHECKED, bench.sizes.line_addresses)
    commands = contenders(bench, addresses(bench, count))
    ours = symjet_chains(commands[ALL].lines())
    if len(ours) != count:
        raise Failed(f"symjet gave {len(ours)} chains for {count} addresses")
    if LLVM_SYMBOLIZER not in commands:
        return []
    same = sum(a == b for a, b in zip(ours, llvm_chains(commands[LLVM_SYMBOLIZER].lines())))
    outcome = f"agrees with {LLVM_SYMBOLIZER} on {same:,} of {count:,} chains"
    if same < (1 - TOLERANCE) * count:
        raise Failed(f"symjet only {outcome}")
    return [outcome]


def many(bench: Bench) -> dict[str, Command]:
    return contenders(bench, addresses(bench, bench.sizes.line_addresses))


def command(bench: Bench) -> Result:
    notes, commands = agreement(bench), many(bench)
    figures = race(commands, bench.sizes.repetitions,
                   fewer={LLVM_SYMBOLIZER: bench.sizes.slow_repetitions})
    return Result(f"Command, lines of {bench.sizes.line_addresses:,} addresses", "s", figures,
                  LLVM_SYMBOLIZER, Target(15), notes=notes, commands=described(commands))


def memory(bench: Bench) -> Result:
    agreement(bench)
    commands = many(bench)
    figures: dict[str, float] = {name: each.peak_bytes() for name, each in commands.items()}
    return Result(f"Peak memory, lines of {bench.sizes.line_addresses:,} addresses", "B",
                  figures, LLVM_SYMBOLIZER, Target(0.333, at_most=True),
                  commands=described(commands))


def against_addr2line(bench: Bench) -> Result:
    """Both have the same flags and the same output. scripts/compare-callers compares answers."""
    count = bench.sizes.slow_addresses
    flags: list[str | Path] = ["-f", "-i", "-e", with_dwarf(bench)]
    given, ours = addresses(bench, count), bench.symjet("addr2line", *flags).words
    # It has no -j, and takes as many threads as it has CPUs.
    one_cpu = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    commands = {ONE: Command([*one_cpu, *ours], given), ALL: Command(ours, given)}
    if bench.has_peer("addr2line"):
        commands["addr2line"] = Command(["addr2line", *flags], given)
    figures = race(commands, bench.sizes.repetitions,
                   fewer={"addr2line": bench.sizes.slow_repetitions})
    return Result(f"As addr2line -fi, {count:,} addresses, {title(bench)}", "s", figures,
                  "addr2line", commands=described(commands))


def start(bench: Bench) -> Result:
    """Units differ in size, so each round asks for another address."""
    agreement(bench)
    address = bench.scratch / "address.txt"
    commands = contenders(bench, address)
    rounds = []
    for line in bench.pool(scene(bench)).lines[:4 * bench.sizes.repetitions]:
        address.write_bytes(line)
        rounds.append(race(commands, 1, first_line=True))
    figures = {name: statistics.median(times[name] for times in rounds) for name in commands}
    return Result(f"Start to first line, {title(bench)}", "s", figures, LLVM_SYMBOLIZER,
                  Target(2), commands=described(commands))
