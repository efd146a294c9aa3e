"""Writing stored indexes."""

import ctypes
import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from . import _abi
from ._abi import Path, library
from ._values import Indexed, Segment


def index(
    paths: Path | Iterable[Path],
    directory: Path,
    *,
    debug_dirs: Path | Iterable[Path] = (),
    build_id: str | bytes | None = None,
    segments: Iterable[Segment] = (),
    threads: int = 0,
) -> list[Indexed]:
    """Writes directory/.build-id/ab/rest.symjet for each build among ELF files and folders.

    Their debug files are also looked for in `debug_dirs`. With `build_id`, the files are of
    one build, which is to be found by that id, and `segments` may give the layout that its
    debug file has lost. If a named file cannot be indexed, the others still are, and
    BadDataError follows.
    """
    builds = []

    def note(_: object, pointer: Any) -> None:
        build = pointer.contents
        builds.append(Indexed(
            outcome=_abi.INDEX_OUTCOMES[build.outcome],
            path=os.fsdecode(build.path),
            index=build.index and os.fsdecode(build.index),
            size=build.bytes,
            symbol_count=build.symbol_count,
            lines=_abi.LINE_SOURCES[build.lines],
            stripped=build.stripped,
            problem=os.fsdecode(build.problem) or None,
        ))

    search = _abi.CacheOptions(
        size=ctypes.sizeof(_abi.CacheOptions),
        debug_dirs=_abi.path_list(debug_dirs),
        threads=_abi.unsigned(threads, 32, "threads"),
    )
    layout = _abi.segment_array(segments)
    indexing = _abi.Indexing(
        size=ctypes.sizeof(_abi.Indexing),
        directory=_abi.path(os.fspath(directory)),
        paths=_abi.path_list(paths) or (ctypes.c_char_p * 1)(),
        search=ctypes.pointer(search),
        id=None if build_id is None else ctypes.pointer(_abi.build_id(build_id)),
        report=_abi.IndexReport(note),
        segments=layout or None,
        segment_count=len(layout),
    )
    # On the main thread, Ctrl-C would be raised within note(), and ctypes would drop it.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(library.symjet_index, indexing).result()
    return builds
