"""The rows of the table, by name, in order."""
from collections.abc import Callable
from functools import partial

from ..bench import Bench
from ..result import Result
from . import addresses, first_name, index, library, lines, recording, stream, unwinding

FILES = ("vmlinux", "kallsyms", "elf")
SCENES = (*FILES, "processes")

Row = Callable[[Bench], Result]


def each(name: str, row: Callable[[str, Bench], Result], cases: tuple[str, ...]) -> dict[str, Row]:
    return {f"{name}/{case}": partial(row, case) for case in cases}


RECORDING_ROWS: dict[str, Callable[[int, Bench], Result]] = {
    "perf/script": recording.script,
    "perf/folded": recording.folded,
    "perf/script-inlines": recording.script_inlines,
    "perf/folded-inlines": recording.folded_inlines,
}

ROWS: dict[str, Row] = {
    **each("batch", library.ids, SCENES),
    **each("names", library.names, SCENES),
    **each("skewed", library.skewed, SCENES),
    "latest/processes": library.latest,
    **each("binary", addresses.binary, FILES),
    **each("text", addresses.text, ("vmlinux", "elf")),
    **{name: partial(row, 0) for name, row in RECORDING_ROWS.items()},
    "unwind/perf": unwinding.against_perf,
    "unwind/samply": unwinding.against_samply,
    "unwind/memory": unwinding.memory,
    **each("start", addresses.start, ("vmlinux", "elf")),
    **each("first-name", first_name.row, ("vmlinux", "elf")),
    **each("load", library.load, SCENES),
    **each("threads", library.resolving_threads, ("vmlinux", "processes")),
    "threads/load": library.loading_threads,
    "writer": library.writer,
    **each("maps", library.maps, ("descending", "scattered")),
    **each("memory", library.memory, SCENES),
    "memory/stream": stream.peak,
    "lines/ids": lines.ids,
    "lines/strings": lines.strings,
    "lines/command": lines.command,
    "lines/memory": lines.memory,
    "lines/addr2line": lines.against_addr2line,
    "lines/start": lines.start,
    "lines/threads": lines.compiling_threads,
    "index/build": index.build,
    "index/memory": index.memory,
    "index/size": index.size,
    "index/open": index.visit,
    "index/command": index.command,
}


def all_rows(recordings: int) -> dict[str, Row]:
    """Each recording after the first has rows of its own, such as perf/script/2."""
    rows: dict[str, Row] = {}
    for name, row in ROWS.items():
        rows[name] = row
        for number in range(1, recordings if name in RECORDING_ROWS else 0):
            rows[f"{name}/{number + 1}"] = partial(RECORDING_ROWS[name], number)
    return rows
