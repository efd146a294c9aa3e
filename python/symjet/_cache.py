"""The tables that engines share."""

import ctypes
import math
from collections.abc import Iterable
from typing import Any

from . import _abi
from ._abi import Path, library
from ._handle import Handle, Owner


def cache_fields(
    debug_dirs: Path | Iterable[Path],
    buildid_dir: Path | None,
    memory_budget: int,
    threads: int,
    retry_seconds: float,
) -> dict[str, Any]:
    """The fields that the options of a cache and of an engine have in common."""
    return {
        "debug_dirs": _abi.path_list(debug_dirs),
        "buildid_dir": _abi.path(buildid_dir),
        "memory_budget": _abi.unsigned(memory_budget, 64, "memory_budget"),
        "threads": _abi.unsigned(threads, 32, "threads"),
        "retry_ms": _abi.unsigned(math.ceil(retry_seconds * 1000), 32, "retry_seconds, in ms,"),
    }


class Cache(Owner):
    """Keeps symbol tables for any number of engines, and lasts as long as they do.

    `debug_dirs` are trees that hold .build-id/ab/rest[.debug], and `buildid_dir` is perf's
    cache. Cold tables are evicted above `memory_budget` bytes, `threads` tables load at once,
    and a missing file is looked for again after `retry_seconds`. Zero means the default, and
    no budget.
    """

    def __init__(
        self,
        *,
        debug_dirs: Path | Iterable[Path] = (),
        buildid_dir: Path | None = None,
        memory_budget: int = 0,
        threads: int = 0,
        retry_seconds: float = 0,
    ) -> None:
        options = _abi.CacheOptions(
            size=ctypes.sizeof(_abi.CacheOptions),
            **cache_fields(debug_dirs, buildid_dir, memory_budget, threads, retry_seconds),
        )
        self._handle = Handle(library.symjet_cache_create, library.symjet_cache_destroy, options)
