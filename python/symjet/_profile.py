"""Counting stacks, and writing their totals."""

import contextlib
import ctypes
import io
import os
import threading
from collections.abc import Iterator, Sequence
from typing import Any, Literal, SupportsIndex

from . import _abi, _errors, _reports, _targets
from ._abi import Path, library
from ._columns import Integers
from ._engine import Engine, kernel_files
from ._feed import Source
from ._handle import Handle, Owner
from ._replay import Replay
from ._reports import Format, Key
from ._samples import Names, Samples
from ._targets import Target
from ._turns import Turns
from ._values import KERNEL_PID, Detail, RecordingInfo, ReportInfo


class Profile(Owner):
    """Stacks and their weights. It has its own copy of every name, and so outlasts its engines.

    `details` are what it tells apart: the fewer, the faster and smaller it is. Any number of
    threads may add at once. Merging and writing wait for those that are adding.
    """

    def __init__(self, details: Detail = Detail.ALL) -> None:
        self.details = Detail(details)
        self._turns = Turns()
        self._numbering = threading.Lock()
        self._numbered = 0  # rows of add_stacks()
        self._handle = Handle(
            library.symjet_profile_create,
            library.symjet_profile_destroy,
            ctypes.c_uint32(_abi.unsigned(details, 32, "details")),
        )

    def add_recording(
        self,
        source: Source,
        *,
        engine: Engine | None = None,
        kallsyms: Path | None = None,
        vmlinux: Path | None = None,
        modules: Path | None = None,
        module_sections: Path | None = None,
        slide: int | None = None,
        threads: int = 0,
    ) -> RecordingInfo:
        """Counts a recording's samples, each by its period. The arguments are Recording's.

        If it is cut or damaged, every whole sample is counted, and BadDataError follows.
        """
        handle, threads = self._use(), _abi.threads(threads)
        kernel = kernel_files(kallsyms, vmlinux, modules, module_sections, slide)
        with self._turns.shared():
            replay = Replay(
                (engine or Engine(threads=threads))._use(),
                source,
                kernel,
                handle,
                threads=threads or library.symjet_default_threads(),
                preload=self.details >= Detail.SYMBOLS,
            )
            try:
                replay.wait_for_end()
                return replay.info()
            finally:
                replay.stop()

    def add_stacks(
        self,
        engine: Engine,
        stacks: Integers,
        *,
        pid: Integers | SupportsIndex = KERNEL_PID,
        time: Integers | SupportsIndex = 0,
        weight: Integers | SupportsIndex = 1,
        tid: Integers | SupportsIndex | None = None,
        comm: Names | str | bytes = "",
        flags: Integers | SupportsIndex = 0,
        callers: bool = True,
    ) -> None:
        """Counts a sample for each row: a list of runtime addresses, the sampled one first.

        The other arguments have a value for each row, or one for all. `flags` may also have a
        list for each. `tid` defaults to `pid`, and `comm` is cut to 15 bytes. With `callers`,
        all but the first address of each list are return addresses.
        """
        handle, engine_handle = self._use(), engine._use()
        samples = Samples(
            stacks, pid=pid, tid=tid, comm=comm, time=time, weight=weight, flags=flags,
            callers=callers,
        )
        with self._numbering:
            first_number, self._numbered = self._numbered, self._numbered + len(samples)
        counter = ctypes.c_void_p()
        with self._turns.shared():
            try:
                library.symjet_counter_create(handle, engine_handle, None, counter)
                for piece in samples.pieces(first_number):
                    library.symjet_counter_add(counter, piece, None)
            finally:
                library.symjet_counter_destroy(counter)

    def merge(self, other: "Profile") -> None:
        """Adds the stacks of another profile with the same details."""
        if other is self:
            raise ValueError("a profile cannot be merged into itself")
        handles = self._use(), other._use()
        with self._alone(other):
            library.symjet_profile_merge(*handles)

    def write(
        self,
        target: Target,
        format: Format | None = None,
        *,
        event: str | None = None,
        weight: Literal["period", "samples"] = "period",
        baseline: "Profile | None" = None,
        normalize: bool = False,
        inlines: bool = True,
        demangle: bool = True,
        by: Key | Sequence[Key] | None = None,
        sort: Literal["self", "total"] = "self",
        limit: int = 0,
        callers_of: str | None = None,
        callees_of: str | None = None,
        full_names: bool = False,
        threads: int = 0,
    ) -> ReportInfo:
        """Writes a report to a file, or replaces a path once the report is whole.

        The format defaults by the name's extension, else to "top". With a `baseline`, the
        report shows the change from it, after scaling it to this total if `normalize` is set.
        The options from `by` to `full_names` are for "top".
        """
        name = _targets.name_of(target)
        format = _reports.format_of(name) if format is None else format
        if format == "pprof" and _targets.takes_text(target):
            raise TypeError("a pprof profile needs a binary file")
        report = _reports.describe(
            format, by, limit, event, callers_of, callees_of, threads,
            by_samples=bool(_reports.place("weight", weight, ("period", "samples"))),
            by_total=bool(_reports.place("sort", sort, ("self", "total"))),
            no_inlines=not inlines,
            mangled=not demangle,
            normalize=bool(normalize),
            full_names=bool(full_names),
        )
        handle, other = self._use(), baseline._use() if baseline else None
        report.baseline = other._as_parameter_ if other else None
        info = _abi.ReportInfo(ctypes.sizeof(_abi.ReportInfo))
        descriptor = library.memfd_create(b"symjet-report", _abi.MFD_CLOEXEC)
        if descriptor < 0:
            raise _errors.ResourceError("no descriptor is to be had for the report")
        with io.FileIO(descriptor) as written:
            with self._alone(baseline):
                library.sjpy_report_write(handle, report, descriptor, info)
            written.seek(0)
            _targets.deliver(written, target)
        event = os.fsdecode(info.event) or None
        return ReportInfo(info.samples, info.weight, info.left_out, event, info.event_count)

    def top(self, **options: Any) -> str:
        """A table. The options of this call and the next three are those of write()."""
        return self._bytes("top", options).decode()

    def folded(self, **options: Any) -> str:
        """A line for each stack."""
        return self._bytes("folded", options).decode()

    def flame_graph(self, **options: Any) -> str:
        """An SVG document."""
        return self._bytes("svg", options).decode()

    def pprof(self, **options: Any) -> bytes:
        """A gzipped pprof profile."""
        return self._bytes("pprof", options)

    def _bytes(self, format: Format, options: dict[str, Any]) -> bytes:
        file = io.BytesIO()
        self.write(file, format, **options)
        return file.getvalue()

    @contextlib.contextmanager
    def _alone(self, other: "Profile | None") -> Iterator[None]:
        with contextlib.ExitStack() as turns:
            # In one order, so that a.merge(b) and b.merge(a) cannot wait for each other.
            for profile in sorted({self, other or self}, key=id):
                turns.enter_context(profile._turns.alone())
            yield
