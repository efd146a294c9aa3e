"""What a .build-id tree holds, for the Spark stage's executors."""

import contextlib
import os
import re
from collections.abc import Iterable
from pathlib import Path

from . import _abi
from ._errors import BadDataError
from ._index import index


def has_indexes(debug_dirs: Iterable[str]) -> bool:
    return any(any(Path(store, ".build-id").glob("*/*.symjet")) for store in debug_dirs)


def update_index(build_id: str | bytes, debug_dirs: list[str], directory: str) -> None:
    """Indexes the files of a GNU build-id, unless its index is newer than all."""
    digits = build_id.lower() if isinstance(build_id, str) else build_id.hex()
    if not re.fullmatch(f"([0-9a-f]{{2}}){{1,{_abi.BUILD_ID_MAX}}}", digits):
        return
    stem = os.path.join(".build-id", digits[:2], digits[2:])
    places = [Path(store, stem + suffix) for store in debug_dirs for suffix in ("", ".debug")]
    files = [place for place in places if place.is_file()]
    target = Path(directory, stem + ".symjet")
    written = target.stat().st_mtime_ns if target.exists() else 0
    if any(file.stat().st_ctime_ns >= written for file in files):
        with contextlib.suppress(BadDataError):  # its rows will say so, as bad-file
            index(files, directory, debug_dirs=debug_dirs, threads=1)
