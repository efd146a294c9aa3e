"""Changes to processes. A time of 0 is after everything known of the process."""

import ctypes
from dataclasses import KW_ONLY, dataclass

from . import _abi
from ._values import MapFlag


@dataclass(frozen=True, slots=True)
class Map:
    """`path` is mapped at [start, start + length). Without one, the range is JIT code.

    A file that contradicts `build_id`, `inode` or `generation` is never used. `uid` is
    a user besides the caller and root who may own the JIT map.
    """

    pid: int
    start: int
    length: int
    path: _abi.Path | None = None
    _: KW_ONLY
    pgoff: int = 0
    time: int = 0
    build_id: str | bytes | None = None
    inode: int = 0
    generation: int = 0
    flags: MapFlag = MapFlag(0)
    uid: int = 0


@dataclass(frozen=True, slots=True)
class Unmap:
    pid: int
    start: int
    length: int
    _: KW_ONLY
    time: int = 0


@dataclass(frozen=True, slots=True)
class Fork:
    """`pid` starts with a copy of `parent`'s maps. Not for threads: they share a pid."""

    pid: int
    parent: int
    _: KW_ONLY
    time: int = 0


@dataclass(frozen=True, slots=True)
class Exec:
    """Drops every map."""

    pid: int
    _: KW_ONLY
    time: int = 0


@dataclass(frozen=True, slots=True)
class Exit:
    """Later samples still resolve, until the process is retired or its pid reused."""

    pid: int
    _: KW_ONLY
    time: int = 0


@dataclass(frozen=True, slots=True)
class Symbol:
    """The range is one function: a BPF program or trampoline."""

    pid: int
    start: int
    length: int
    name: str | bytes
    _: KW_ONLY
    time: int = 0


Event = Map | Unmap | Fork | Exec | Exit | Symbol

_KINDS = {Map: 1, Unmap: 2, Fork: 3, Exec: 4, Exit: 5, Symbol: 6}


def fill(out: _abi.Event, event: Event) -> None:
    kind = next((kind for cls, kind in _KINDS.items() if isinstance(event, cls)), None)
    if kind is None:
        raise TypeError(f"not an event: {event!r}")
    out.kind = kind
    out.pid = _abi.word(event.pid, 32, "pid")
    out.time = _abi.unsigned(event.time, 64, "time")
    if isinstance(event, (Map, Unmap, Symbol)):
        out.start = _abi.word(event.start, 64, "start")
        out.length = _abi.unsigned(event.length, 64, "length")
    if isinstance(event, Fork):
        out.parent = _abi.word(event.parent, 32, "parent")
    elif isinstance(event, Symbol):
        out.path = _abi.path(event.name)
    elif isinstance(event, Map):
        out.path = _abi.path(event.path)
        out.pgoff = _abi.word(event.pgoff, 64, "pgoff")
        out.inode = _abi.word(event.inode, 64, "inode")
        out.generation = _abi.unsigned(event.generation, 32, "generation")
        out.flags = _abi.unsigned(event.flags, 32, "flags")
        out.uid = _abi.unsigned(event.uid, 32, "uid")
        if event.build_id is not None:
            out.build_id = ctypes.pointer(_abi.build_id(event.build_id))
