"""The engine and its DSOs."""

import contextlib
import ctypes
import os
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal, SupportsIndex

import pyarrow as pa

from . import _abi, _events
from ._abi import Path, library
from ._build_ids import open_dsos
from ._cache import Cache, cache_fields
from ._columns import BuildIds, Column, Integers, column_or_constant, pieces
from ._handle import Handle, Owner
from ._query import Field, Query
from ._stacks import Argument, Shape, flatten, mark_callers, spread
from ._supply import SupplyFunction, supplied_handle
from ._values import KERNEL_PID, DsoInfo, LineInfo, Stats

Space = Literal["objdump", "offset"]
Machine = Literal["unknown", "this", "other"]

_MACHINES = {
    "unknown": _abi.UNKNOWN_MACHINE, "this": _abi.THIS_MACHINE, "other": _abi.OTHER_MACHINE
}
_SPACES = {"objdump": _abi.SPACE_OBJDUMP, "offset": _abi.SPACE_OFFSET}


def space_number(space: Space) -> int:
    if space not in _SPACES:
        raise ValueError(f"space must be 'objdump' or 'offset', not {space!r}")
    return _SPACES[space]


def kernel_files(
    kallsyms: Path | None,
    vmlinux: Path | None,
    modules: Path | None,
    module_sections: Path | None,
    slide: int | None,
) -> _abi.Kernel | None:
    files = kallsyms, vmlinux, modules, module_sections
    if slide is None and all(file is None for file in files):
        return None
    return _abi.Kernel(
        ctypes.sizeof(_abi.Kernel),
        *map(_abi.path, files),
        _abi.word(slide or 0, 64, "slide"),
        slide is not None,
    )


class Engine(Owner):
    """Knows what is mapped where on one machine. Threads may share one.

    `symfs` is the profiled machine's root, and `machine` says whether that is "this" one or
    an "other". Without a `cache`, the engine makes its own from the arguments that Cache has.
    Beyond `process_limit`, retire() drops quiet processes. Zero means the default.
    """

    def __init__(
        self,
        *,
        symfs: Path | None = None,
        machine: Machine = "unknown",
        vdsos: Path | Iterable[Path] = (),
        process_limit: int = 0,
        cache: Cache | None = None,
        debug_dirs: Path | Iterable[Path] = (),
        buildid_dir: Path | None = None,
        memory_budget: int = 0,
        threads: int = 0,
        retry_seconds: float = 0,
        supply: SupplyFunction | None = None,
        debuginfod: bool = False,
    ) -> None:
        if machine not in _MACHINES:
            raise ValueError(f"machine must be 'this', 'other' or 'unknown', not {machine!r}")
        shared = cache._use() if cache else None
        options = _abi.Options(
            size=ctypes.sizeof(_abi.Options),
            symfs=_abi.path(symfs),
            machine=_MACHINES[machine],
            vdsos=_abi.path_list(vdsos),
            process_limit=_abi.unsigned(process_limit, 64, "process_limit"),
            cache=shared._as_parameter_ if shared else None,
            **cache_fields(
                debug_dirs, buildid_dir, memory_budget, threads, retry_seconds, debuginfod
            ),
        )
        self._handle = supplied_handle(
            library.symjet_engine_create, library.symjet_engine_destroy, options, supply, shared
        )

    @property
    def cache(self) -> Cache:
        """The cache that it was given, or its own."""
        return Cache._of_engine(self._use())

    def add_kernel(
        self,
        *,
        kallsyms: Path | None = None,
        vmlinux: Path | None = None,
        modules: Path | None = None,
        module_sections: Path | None = None,
        slide: int | None = None,
    ) -> None:
        """Replaces the kernel's maps: with no arguments, by the running kernel's."""
        kernel = kernel_files(kallsyms, vmlinux, modules, module_sections, slide)
        library.symjet_add_kernel(self._use(), kernel)

    def add_maps(self, pid: int, path: Path, *, time: int = 0) -> None:
        """Replaces `pid`'s maps, from `time` on, with those in a copy of /proc/PID/maps."""
        library.symjet_add_maps(
            self._use(),
            _abi.word(pid, 32, "pid"),
            _abi.unsigned(time, 64, "time"),
            _abi.path(os.fspath(path)),
        )

    def add_process(self, pid: int, *, time: int = 0) -> None:
        """The same for a running process."""
        library.symjet_add_process(
            self._use(), _abi.word(pid, 32, "pid"), _abi.unsigned(time, 64, "time")
        )

    def update(self, events: Iterable[_events.Event]) -> None:
        """Applies events in time order and publishes them together: all, or on failure none."""
        listed = list(events)
        array = (_abi.Event * len(listed))()
        for i, event in enumerate(listed):
            _events.fill(array[i], event)
        library.symjet_update(self._use(), array, len(listed))

    def retire(self, watermark: int) -> None:
        """Promises that no later event or query is older, and frees what only those could see."""
        library.symjet_retire(self._use(), _abi.unsigned(watermark, 64, "watermark"))

    def open_dso(self, path: Path | None = None, *, build_id: str | bytes | None = None) -> "Dso":
        """Names a file by its path, its build-id or both. Nothing is read yet."""
        parsed = None if build_id is None else _abi.build_id(build_id)
        number = ctypes.c_uint32()
        library.symjet_dso_open(self._use(), _abi.path(path), parsed, number)
        return Dso(self, number.value)

    def preload(self, dsos: Iterable["Dso"]) -> None:
        """Loads tables now, in parallel. A missing file is no error: see Dso.info()."""
        library.symjet_preload(self._use(), *self._numbers(dsos))

    def preload_lines(self, dsos: Iterable["Dso"]) -> None:
        """Compiles all their lines now, in parallel. Having none is no error."""
        library.symjet_preload_lines(self._use(), *self._numbers(dsos))

    def _numbers(self, dsos: Iterable["Dso"]) -> tuple[Any, int]:
        numbers = [dso._number_in(self) for dso in dsos]
        return (ctypes.c_uint32 * len(numbers))(*numbers), len(numbers)

    def rescan(self) -> None:
        """Makes the next use of each missing file, and of each stripped one, look again."""
        library.symjet_rescan(self._use())

    def stats(self) -> Stats:
        stats = _abi.Stats(ctypes.sizeof(_abi.Stats))
        library.symjet_engine_stats(self._use(), stats)
        counters = {name: getattr(stats, name) for name in _abi.COUNTERS.split()}
        return Stats(frames=dict(zip(_abi.STATUSES, stats.frames)), **counters)

    def resolve(
        self,
        addresses: Integers,
        *,
        pid: Integers | SupportsIndex = KERNEL_PID,
        time: Integers | SupportsIndex = 0,
        flags: Integers | SupportsIndex = 0,
        callers: bool = False,
        fields: Sequence[Field] = ("symbol",),
        demangle: bool = True,
    ) -> pa.RecordBatch:
        """Resolves runtime addresses into a column for each of `fields`. A miss is null.

        `pid`, `time` and `flags` are each a column, or one value for all rows. In the fields
        function, file, line and column, a row is a list: the innermost inlined function first.

        Where `addresses` has a list for each row, so has every field. With `callers`, all but
        the first address of each list are return addresses.
        """
        owners = flatten("pid", pid)
        return self._run(
            _abi.SPACE_RUNTIME, addresses, owners, time, flags, callers, fields, demangle
        )

    def resolve_build_ids(
        self,
        build_ids: BuildIds,
        addresses: Integers,
        *,
        space: Space,
        flags: Integers | SupportsIndex = 0,
        callers: bool = False,
        fields: Sequence[Field] = ("symbol",),
        demangle: bool = True,
    ) -> pa.RecordBatch:
        """Resolves pairs of a build-id, as text or raw bytes, and an address in that file.

        `space` says what the addresses are: "objdump", as the command's fields lookup and
        objdump give them, or "offset". It has no default: a wrong guess gives wrong names.
        For lists of addresses, a row has one build-id or a list of as many.
        """
        number = space_number(space)
        if isinstance(build_ids, (str, bytes)):
            raise TypeError("build_ids must be a column: for one file, use open_dso()")
        ids = flatten("build_ids", build_ids)
        with contextlib.ExitStack() as opened:
            dsos = Argument(ids.what, open_dsos(self._use(), ids.values, opened), ids.shape)
            return self._run(number, addresses, dsos, 0, flags, callers, fields, demangle)

    def _query(self, handle: Handle, space: int, demangle: bool) -> AbstractContextManager[Query]:
        return contextlib.closing(Query(handle, space, demangle))

    def _run(
        self,
        space: int,
        addresses: Integers,
        owners: Argument,
        time: Integers | SupportsIndex,
        flags: Integers | SupportsIndex,
        callers: bool,
        fields: Sequence[Field],
        demangle: bool,
    ) -> pa.RecordBatch:
        handle = self._use()
        given = flatten("addresses", addresses)
        first, stacks = Column(given.values, 64, given.what), given.shape
        rows = len(first)
        if callers and not rows and not stacks:
            stacks = Shape([])  # an empty Python list does not say that it is one of stacks
        all_flags = spread(flatten("flags", flags), stacks, 32)
        columns = (
            first,
            column_or_constant(spread(owners, stacks, 32), rows, 32, owners.what),
            column_or_constant(
                mark_callers(all_flags, stacks) if callers else all_flags, rows, 32, "flags"
            ),
            column_or_constant(spread(flatten("time", time), stacks, 64), rows, 64, "time"),
        )
        with self._query(handle, space, demangle) as query:
            arrays = query.run(rows, pieces(*columns), fields)
        nested = [stacks.nest(array) for array in arrays] if stacks else arrays
        return pa.RecordBatch.from_arrays(nested, list(fields))


class Dso:
    """A file's symbols, from Engine.open_dso()."""

    def __init__(self, engine: Engine, number: int) -> None:
        self._engine = engine
        self._number = number
        self._is_open = True

    def close(self) -> None:
        """Lets the engine forget the file, once it has many that are unused."""
        was_open, self._is_open = self._is_open, False
        handle = self._engine._handle
        if was_open and handle and handle.pid == os.getpid():
            library.symjet_dso_close(handle, self._number)

    def __enter__(self) -> "Dso":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _number_in(self, engine: Engine) -> int:
        if not self._is_open:
            raise ValueError("the DSO is closed")
        if engine is not self._engine:
            raise ValueError("the DSO belongs to another engine")
        return self._number

    def resolve(
        self,
        addresses: Integers,
        *,
        space: Space = "objdump",
        flags: Integers | SupportsIndex = 0,
        callers: bool = False,
        fields: Sequence[Field] = ("symbol",),
        demangle: bool = True,
    ) -> pa.RecordBatch:
        """Resolves this file's objdump addresses, or its file offsets."""
        dso = Argument("dso", self._number_in(self._engine))
        return self._engine._run(
            space_number(space), addresses, dso, 0, flags, callers, fields, demangle
        )

    def info(self) -> DsoInfo:
        """Reads the file's headers if that has not happened, but never its symbols."""
        handle = self._engine._use()
        info = _abi.DsoInfo(ctypes.sizeof(_abi.DsoInfo))
        library.symjet_dso_info(handle, self._number_in(self._engine), info)
        return DsoInfo(
            name=os.fsdecode(info.name),
            status=_abi.STATUSES[info.status],
            build_id=_abi.build_id_text(info.build_id),
            machine=info.machine,
            has_offsets=info.has_offsets,
            loaded=info.loaded,
            stripped=info.stripped,
            symbol_count=info.symbol_count,
            problem=os.fsdecode(info.problem) or None,
        )

    def line_info(self) -> LineInfo:
        """Tells where its lines come from. Looks for them if need be, but compiles none."""
        handle = self._engine._use()
        info = _abi.LineInfo(ctypes.sizeof(_abi.LineInfo))
        library.symjet_dso_line_info(handle, self._number_in(self._engine), info)
        return LineInfo(
            source=_abi.LINE_SOURCES[info.source],
            path=os.fsdecode(info.path) or None,
            units=info.units,
            compiled_units=info.compiled_units,
            damaged_units=info.damaged_units,
            lacking_units=info.lacking_units,
            problem=os.fsdecode(info.problem) or None,
        )
