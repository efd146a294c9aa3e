"""What a file says of an address, read by neither symjet nor llvm-symbolizer."""
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import oracle
from oracle import Symbol, run

ENTRY = re.compile(r"(0x[0-9a-f]+):( +)DW_TAG_(\w+)")
ATTRIBUTE = re.compile(r"\s+DW_AT_(\w+)\t\((.*)")
FILE = re.compile(r'file_names\[ *(\d+)\]:\n +name: "(.*)"')
ROW = re.compile(r"^(0x[0-9a-f]{16}) +(\d+) +(\d+) +(\d+) (.*)", re.MULTILINE)
RANGE = re.compile(r"\s+\[(0x[0-9a-f]+), (0x[0-9a-f]+)\)")


@dataclass
class Entry:
    """One of DWARF's, with its attributes as llvm-dwarfdump prints them."""
    tag: str
    parent: "Entry | None"
    values: dict[str, str] = field(default_factory=dict)
    ranges: list[range] = field(default_factory=list)
    children: list["Entry"] = field(default_factory=list)

    def text(self, attribute: str) -> str:
        return self.values.get(attribute, "").strip('"')

    def covers(self, addr: int) -> bool:
        if "high_pc" in self.values:
            return int(self.values["low_pc"], 16) <= addr < int(self.values["high_pc"], 16)
        return any(addr in span for span in self.ranges)

    def functions_at(self, addr: int) -> Iterator["Entry"]:
        """Those below it, outermost first."""
        for child in self.children:
            if child.tag in ("subprogram", "inlined_subroutine") and child.covers(addr):
                yield child
            if child.children and (child.tag != "inlined_subroutine" or child.covers(addr)):
                yield from child.functions_at(addr)


def parse_entries(listing: str) -> dict[int, Entry]:
    entries: dict[int, Entry] = {}
    path: list[tuple[int, Entry]] = []
    for line in listing.splitlines():
        if found := ENTRY.match(line):
            while path and path[-1][0] >= len(found[2]):
                path.pop()
            entry = entries[int(found[1], 16)] = Entry(found[3], path[-1][1] if path else None)
            if entry.parent:
                entry.parent.children.append(entry)
            path.append((len(found[2]), entry))
        elif found := ATTRIBUTE.match(line):
            path[-1][1].values[found[1]] = found[2].removesuffix(")")
        elif found := RANGE.match(line):
            path[-1][1].ranges.append(range(int(found[1], 16), int(found[2], 16)))
    return entries


class Dwarf:
    """Reads a unit when it is first needed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries: dict[int, Entry] = {}
        self.units: list[Entry] = []

    def _listing(self, *options: str) -> str:
        return os.fsdecode(run("llvm-dwarfdump-22", *options, self.path, may_fail=True))

    def _dump(self, *options: str) -> dict[int, Entry]:
        return parse_entries(self._listing(*options))

    def _read_unit(self, *query: str) -> None:
        """The query's answer starts with the unit."""
        for offset in list(self._dump(*query))[:1]:
            if offset not in self.entries:
                self.entries |= self._dump(f"--debug-info={offset}", "--show-children")
                self.units.append(self.entries[offset])

    def unit_at(self, addr: int) -> Entry | None:
        if not any(unit.covers(addr) for unit in self.units):
            self._read_unit(f"--lookup={addr}")
        return next((unit for unit in self.units if unit.covers(addr)), None)

    def functions_at(self, addr: int) -> list[Entry]:
        """Innermost first."""
        unit = self.unit_at(addr)
        return list(unit.functions_at(addr))[::-1] if unit else []

    @cache
    def _rows(self, table: str) -> list[tuple[range, tuple[str, int, int]]]:
        listing = self._listing(f"--debug-line={table}")
        files = dict(FILE.findall(listing))
        return [(range(int(start, 16), int(end, 16)),
                 (os.path.basename(files.get(file, "")), int(line), int(column)))
                for (start, line, column, file, flags), (end, *_)
                in itertools.pairwise(ROW.findall(listing)) if "end_sequence" not in flags]

    def rows_at(self, addr: int) -> list[tuple[str, int, int]]:
        """The file's last name, the line and the column, from each sequence that has them."""
        unit = self.unit_at(addr)
        rows = self._rows(unit.text("stmt_list")) if unit else []
        return [place for span, place in rows if addr in span]

    def origins(self, entry: Entry) -> list[Entry]:
        """The entry, and those that it completes."""
        reference = entry.values.get("abstract_origin") or entry.values.get("specification")
        if not reference or not reference.startswith("0x"):
            return [entry]
        offset = int(reference.split()[0], 16)
        if offset not in self.entries:
            self._read_unit(f"--debug-info={offset}", "--show-parents")
        return [entry, *(self.origins(self.entries[offset]) if offset in self.entries else [])]

    def text(self, entry: Entry, attribute: str) -> str:
        return next(filter(None, (origin.text(attribute) for origin in self.origins(entry))), "")

    def qualified_name(self, entry: Entry) -> str:
        unnamed = "(anonymous namespace)" if entry.tag == "namespace" else "{unnamed type}"
        name = self.text(entry, "name") or unnamed
        parent = self.origins(entry)[-1].parent
        while parent and parent.tag == "lexical_block":
            parent = parent.parent
        return f"{self.qualified_name(parent)}::{name}" if parent and parent.parent else name

    def name(self, entry: Entry) -> str:
        return self.text(entry, "linkage_name") or self.qualified_name(entry)

    @cache
    def defines(self, name: str) -> bool:
        return any(entry.tag == "subprogram" and "declaration" not in entry.values
                   for entry in self._dump(f"--name={name}").values())


class GoPlace(NamedTuple):
    function: str
    file: str
    line: int


class Evidence:
    def __init__(self, path: Path, addrs: list[int]) -> None:
        self.path = path
        self.addrs = addrs
        self.dwarf = Dwarf(path)

    @cached_property
    def _symbols(self) -> dict[str, list[Symbol]]:
        symbols: dict[str, list[Symbol]] = {}
        for symbol in oracle.symbols_of(self.path):
            symbols.setdefault(os.fsdecode(symbol.name), []).append(symbol)
        return symbols

    def symbols(self, name: str) -> list[Symbol]:
        return self._symbols.get(name if name in self._symbols else name.partition("@")[0], [])

    def span(self, name: str, addr: int) -> range:
        """Of the symbol with that name which covers the address; else empty."""
        spans = (range(symbol.start, symbol.start + symbol.size) for symbol in self.symbols(name))
        return next((span for span in spans if addr in span), range(0))

    @cache
    def names_at(self, start: int) -> list[str]:
        return [name for name, symbols in self._symbols.items()
                if any(symbol.start == start for symbol in symbols)]

    @cached_property
    def file_symbols(self) -> set[str]:
        listing = os.fsdecode(oracle.readelf("-s", self.path))
        return set(re.findall(r" FILE +LOCAL +DEFAULT +\w+ (.*)", listing))

    @cached_property
    def go_places(self) -> dict[int, GoPlace]:
        return self._ask_go(self.addrs)

    @cache
    def go_lines_in(self, function: range) -> set[tuple[str, int]]:
        return {(place.file, place.line) for place in self._ask_go(function).values()}

    def _ask_go(self, addrs: Sequence[int]) -> dict[int, GoPlace]:
        """The outermost function and the innermost line, by Go's reader of its own tables."""
        lines = os.fsdecode(run("go", "tool", "addr2line", self.path,
                                stdin="".join(f"{addr:x}\n" for addr in addrs))).splitlines()
        places = (line.rpartition(":") for line in lines[1::2])
        return {addr: GoPlace(name, file, max(int(line), 0))
                for addr, name, (file, _, line) in zip(addrs, lines[::2], places)}
