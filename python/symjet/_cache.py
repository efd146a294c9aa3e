"""The tables that engines share."""

import ctypes
import math
import os
from collections.abc import Iterable
from typing import Any

from . import _abi
from ._abi import Path, library
from ._handle import Handle, Owner
from ._supply import File, SupplyFunction, new_descriptor, supplied_handle
from ._values import Segment


def cache_fields(
    debug_dirs: Path | Iterable[Path],
    buildid_dir: Path | None,
    memory_budget: int,
    threads: int,
    retry_seconds: float,
    debuginfod: bool,
) -> dict[str, Any]:
    """The fields that the options of a cache and of an engine have in common."""
    downloads = _abi.Debuginfod(ctypes.sizeof(_abi.Debuginfod))
    return {
        "debug_dirs": _abi.path_list(debug_dirs),
        "buildid_dir": _abi.path(buildid_dir),
        "memory_budget": _abi.unsigned(memory_budget, 64, "memory_budget"),
        "threads": _abi.unsigned(threads, 32, "threads"),
        "retry_ms": _abi.unsigned(math.ceil(retry_seconds * 1000), 32, "retry_seconds, in ms,"),
        "debuginfod": ctypes.pointer(downloads) if debuginfod else None,
    }


class Cache(Owner):
    """Keeps symbol tables for any number of engines, and lasts as long as they do.

    `debug_dirs` are trees that hold .build-id/ab/rest[.debug or .symjet], and `buildid_dir` is
    perf's cache. Cold tables are evicted above `memory_budget` bytes, `threads` tables load at
    once, and a missing file is looked for again after `retry_seconds`. Zero means the default,
    and no budget. With `debuginfod`, what no local place has is downloaded.

    `supply(build_id, path, debug)` is asked for a build's debug file, or else the file that was
    mapped. It returns a file, which is closed for it, or a Supply, or None. It runs on threads
    of its own, several at once. If it raises, that counts as Supply.LATER.
    """

    def __init__(
        self,
        *,
        debug_dirs: Path | Iterable[Path] = (),
        buildid_dir: Path | None = None,
        memory_budget: int = 0,
        threads: int = 0,
        retry_seconds: float = 0,
        supply: SupplyFunction | None = None,
        debuginfod: bool = False,
    ) -> None:
        options = _abi.CacheOptions(
            size=ctypes.sizeof(_abi.CacheOptions),
            **cache_fields(
                debug_dirs, buildid_dir, memory_budget, threads, retry_seconds, debuginfod
            ),
        )
        self._handle = supplied_handle(
            library.symjet_cache_create, library.symjet_cache_destroy, options, supply
        )

    @classmethod
    def _of_engine(cls, engine: Handle) -> "Cache":
        def borrow(_: None, cache: ctypes.c_void_p) -> None:
            cache.value = library.symjet_engine_cache(engine)

        self = cls.__new__(cls)
        self._handle = Handle(borrow, lambda _: None, None, engine)
        return self

    def add_file(self, build_id: str | bytes, file: File) -> None:
        """Hands over a build's program, debug file or index. An open file stays the caller's."""
        handle, parsed = self._use(), _abi.build_id(build_id)
        descriptor = new_descriptor(file)
        try:
            library.symjet_cache_add_file(handle, parsed, descriptor)
        finally:
            os.close(descriptor)

    def add_layout(self, build_id: str | bytes, segments: Iterable[Segment]) -> None:
        """Gives the mapped file's PT_LOAD segments, so that its debug file answers offsets."""
        array = _abi.segment_array(segments)
        library.symjet_cache_add_layout(self._use(), _abi.build_id(build_id), array, len(array))

    def rescan(self, build_id: str | bytes | None) -> None:
        """Makes a build's next use look for what it lacks. None is for the files without an id."""
        parsed = _abi.BuildId() if build_id is None else _abi.build_id(build_id)
        library.symjet_cache_rescan(self._use(), parsed)

    def forget(self, build_id: str | bytes) -> None:
        """Drops the files and the layout that were given for a build. What is loaded stays."""
        library.symjet_cache_forget(self._use(), _abi.build_id(build_id))
