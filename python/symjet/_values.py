"""Constants and plain results."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass

KERNEL_PID = 0xFFFFFFFF


class AddressFlag(enum.IntFlag):
    """With neither KERNEL nor USER, the kernel's maps are tried, then the process's."""

    KERNEL = 1
    USER = 2
    GUEST = 4
    RETURN = 8


class MapFlag(enum.IntFlag):
    """See enum symjet_map_flag in symjet.h."""

    DATA = 1
    LIVE = 2
    HOST_KERNEL = 4
    OTHER_CLOCK = 8
    OBJDUMP = 16


class Detail(enum.IntFlag):
    """What a Profile tells apart. See enum symjet_detail in symjet.h."""

    COMMS = 1
    PIDS = 2
    TIDS = 4
    DSOS = 8
    SYMBOLS = 16
    UNNAMED = 32
    INLINES = 64
    LINES = 128
    ADDRESSES = 256
    ALL = 511


@dataclass(frozen=True)
class Segment:
    """A PT_LOAD segment. `flags` are its PF_ bits, by default those of code."""

    file_offset: int
    file_size: int
    objdump_addr: int
    memory_size: int
    flags: int = 5


@dataclass(frozen=True)
class Stats:
    """`frames` counts answers by status. Bytes and symbols are those in memory now."""

    frames: Mapping[str, int]
    loads: int
    failed_loads: int
    evictions: int
    table_bytes: int
    name_bytes: int
    symbols: int
    dsos: int
    processes: int
    dropped_processes: int
    garbage_bytes: int
    line_bytes: int
    compiled_units: int


@dataclass(frozen=True)
class DsoInfo:
    """`stripped` and `symbol_count` hold only if `loaded`."""

    name: str
    status: str
    build_id: str | None
    machine: int
    has_offsets: bool
    loaded: bool
    stripped: bool
    symbol_count: int
    problem: str | None


@dataclass(frozen=True)
class LineInfo:
    """`source` is "dwarf", "go", "jitdump", "index" or None.

    Damaged and lacking units have no lines.
    """

    source: str | None
    path: str | None
    units: int
    compiled_units: int
    damaged_units: int
    lacking_units: int
    problem: str | None


@dataclass(frozen=True)
class RecordingInfo:
    """Records and samples were lost by the kernel, and late ones are out of time order.

    `raw_stacks` counts saved user stacks that cannot be unwound, and `stack_ends` all samples by
    their `stack_end`. `omissions` names what the recording holds and the batches leave out.
    """

    bytes_read: int
    lost_records: int
    lost_samples: int
    raw_stacks: int
    late_samples: int
    filtered_samples: int
    stack_ends: Mapping[str, int]
    omissions: frozenset[str]


@dataclass(frozen=True)
class ReportInfo:
    """The totals of the `event` that was shown, one of `event_count` with samples.

    `left_out` counts rows past the limit, or boxes that a flame graph had no room for.
    """

    samples: int
    weight: int
    left_out: int
    event: str | None
    event_count: int


@dataclass(frozen=True)
class Indexed:
    """What became of one build, whose best file is `path`.

    `outcome` is "written", "kept" if the directory has an index that knows more, or "skipped"
    for a file in a folder that cannot be indexed. `size` is in bytes, and `lines` is their source.
    """

    outcome: str
    path: str
    index: str | None
    size: int
    symbol_count: int
    lines: str | None
    stripped: bool
    problem: str | None
