"""Where a finished report goes: a path, or a file of the caller's."""

import codecs
import contextlib
import io
import os
import shutil
from typing import Any, Protocol

from ._abi import Path

_BLOCK = 1 << 20


class Writable(Protocol):
    def write(self, data: Any, /) -> Any: ...


Target = Path | Writable


def name_of(target: Target) -> str:
    """"" for a file that has none."""
    if isinstance(target, (str, bytes, os.PathLike)):
        return os.fsdecode(target)
    if not hasattr(target, "write"):
        raise TypeError(f"a report goes to a path or a file, not {target!r}")
    name = getattr(target, "name", None)
    return os.fsdecode(name) if isinstance(name, (str, bytes, os.PathLike)) else ""


def takes_text(target: Target) -> bool:
    return isinstance(target, io.TextIOBase) or bool(getattr(target, "encoding", None))


def deliver(report: io.FileIO, target: Target) -> None:
    if isinstance(target, (str, bytes, os.PathLike)):
        _replace(report, os.fsdecode(target))
    elif takes_text(target):
        decoder = codecs.getincrementaldecoder("utf-8")()
        while block := report.read(_BLOCK):
            target.write(decoder.decode(block))
    else:
        _copy(report, target)


def _copy(report: io.FileIO, file: Writable) -> None:
    while block := report.read(_BLOCK):
        while block:
            written = file.write(block)
            if not isinstance(file, io.RawIOBase):
                break
            if written is None:
                raise BlockingIOError("the file would block")
            block = block[written:]


def _replace(report: io.FileIO, path: str) -> None:
    """A regular file is written under another name, and takes its own only when it is whole."""
    if os.path.exists(path) and not os.path.isfile(path):
        with io.FileIO(path, "w") as file:
            return _copy(report, file)
    path = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(path), f".symjet-{os.urandom(8).hex()}")
    try:
        with io.FileIO(draft, "x") as file:
            with contextlib.suppress(FileNotFoundError):
                shutil.copymode(path, draft)
            _copy(report, file)
        os.replace(draft, path)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        if isinstance(error, OSError) and error.errno:
            error.filename = path
        raise
