"""The files that compare-symbolizer reads, and the addresses that it asks about."""
import bisect
import itertools
import random
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import oracle
from oracle import run

HERE = Path(__file__).resolve().parent
MODULE_TEXT = 0x1000000


class Subject(NamedTuple):
    name: str
    path: Path  # what symjet reads
    whole: Path  # what llvm-symbolizer reads, and the evidence is taken from
    bias: int = 0  # an address in `whole`, minus the same one in `path`
    is_stripped_go: bool = False


def of_file(path: Path, scratch: Path) -> Subject:
    """llvm-symbolizer mixes up a module's sections, which all start at 0. So it gets a copy
    that ld has laid out and relocated."""
    if not oracle.is_relocatable(path):
        return Subject(path.name, path, oracle.debug_file(path) or path)
    script, linked = scratch / "module.ld", scratch / "module"
    script.write_text(f"SECTIONS {{ .text {MODULE_TEXT:#x} : {{ *(.text) }} }}")
    run("ld", "--unresolved-symbols=ignore-all", "-e", "0", "-T", script, path, "-o", linked)
    return Subject(path.name, path, linked, MODULE_TEXT)


def fetched(*options: str) -> Path:
    return Path(run(HERE / "fetch-vmlinux", *options).decode().removesuffix("\n"))


def libc() -> Path:
    path = Path(run("gcc", "-print-file-name=libc.so.6").decode().strip()).resolve()
    if not oracle.debug_file(path):
        raise SystemExit(f"{path} has no debug file: install libc6-dbg")
    return path


def rust(scratch: Path) -> Path:
    run("rustc", "--edition=2021", "-O", "-g", HERE / "samples/words.rs", "-o", scratch / "rust")
    return scratch / "rust"


def go(scratch: Path) -> Path:
    run("go", "build", "-o", scratch / "go", HERE / "samples/words.go")
    return scratch / "go"


STANDARD: dict[str, Callable[[Path], Path]] = {
    "vmlinux": lambda _: fetched(),
    "module": lambda _: fetched("--module"),
    "libc": lambda _: libc(),
    "rust": rust,
    "go": go,
}


def subjects(path: Path, scratch: Path) -> Iterator[Subject]:
    """A Go program is compared twice: as it is, and with nothing but Go's own tables."""
    yield of_file(path, scratch)
    if re.search(rb"\.go\.buildinfo", oracle.readelf("-S", path)):
        run("strip", path, "-o", scratch / "stripped")
        yield Subject(f"{path.name}, stripped", scratch / "stripped", path, is_stripped_go=True)


def addresses(subject: Subject, count: int) -> list[int]:
    """Distinct ones, in `whole`. Up to half are one each of as many functions, so that the
    small ones are not missed, and the rest are spread evenly over the bytes of all."""
    source = subject.path if subject.bias else subject.whole
    spans: list[range] = []
    for start, size in sorted({(symbol.start + subject.bias, symbol.size)
                               for symbol in oracle.symbols_of(source) if symbol.is_function}):
        if span := range(max(start, spans[-1].stop if spans else 0), start + size):
            spans.append(span)
    ends = list(itertools.accumulate(map(len, spans)))
    total = ends[-1] if ends else 0
    pick = random.Random(1)
    chosen = {pick.choice(span) for span in pick.sample(spans, min(len(spans), count // 2))}
    for byte in pick.sample(range(total), min(total, count)):
        if len(chosen) < count:
            index = bisect.bisect_right(ends, byte)
            chosen.add(spans[index].stop - (ends[index] - byte))
    return sorted(chosen)
