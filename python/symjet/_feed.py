"""A recording's input, as a descriptor whose reader can always be stopped."""

import io
import os
import select
import socket
import stat
import weakref
from typing import Any, Protocol

from ._abi import Path

_BLOCK = 1 << 18


class Readable(Protocol):
    def read(self, size: int, /) -> bytes | None: ...


Source = Path | int | Readable


def _descriptor(file: Any) -> int | None:
    try:
        return int(file.fileno())
    except (AttributeError, io.UnsupportedOperation):
        return None


def is_plain(file: Any) -> bool:
    """Whether it has its descriptor's bytes. A GzipFile or an HTTP response has others."""
    is_buffered = isinstance(file, (io.BufferedReader, io.BufferedWriter, io.BufferedRandom))
    return isinstance(file.raw if is_buffered else file, (io.FileIO, socket.SocketIO))


def _is_whole_file(file: Any) -> bool:
    if not is_plain(file) or not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        return False
    return os.lseek(file.fileno(), 0, os.SEEK_CUR) == 0 and file.tell() == 0


class _Directory:
    """One that `perf record --threads` wrote. FileIO refuses to hold it."""

    def __init__(self, source: Path | int) -> None:
        self.name = source
        self._descriptor = (
            os.dup(source) if isinstance(source, int) else os.open(source, os.O_DIRECTORY)
        )
        self.close = weakref.finalize(self, os.close, self._descriptor)

    def fileno(self) -> int:
        return self._descriptor


def _open(source: Path | int) -> io.FileIO | _Directory:
    if os.path.isdir(source):
        return _Directory(source)
    return io.FileIO(source, closefd=not isinstance(source, int))


class Feed:
    """The library reads a regular file or a directory itself.

    Nothing would get it out of reading a silent pipe, so all other input goes through a
    socket, which can be shut. Whoever waits for a batch copies the bytes across meanwhile.
    The library reads `output`, and writes to `bell` when it has news.
    """

    def __init__(self, source: Source) -> None:
        if isinstance(source, (str, bytes, os.PathLike, int)):
            self._file: Any = _open(source)
        elif isinstance(source, io.TextIOBase) or not hasattr(source, "read"):
            raise TypeError(f"a recording is a path, a descriptor or a binary file, not {source!r}")
        else:
            self._file = source
        self._owns_file = self._file is not source
        name = getattr(self._file, "name", None)
        self.name = name if isinstance(name, (str, bytes, os.PathLike)) and name else None
        self._socket: socket.socket | None = None
        self.output: io.FileIO | _Directory
        if isinstance(self._file, _Directory):
            self.output = _Directory(self._file.fileno())
        elif _is_whole_file(self._file):
            self.output = io.FileIO(os.dup(self._file.fileno()))
        else:
            self._socket, theirs = socket.socketpair()
            self._socket.setblocking(False)
            self.output = io.FileIO(theirs.detach())
        listener, bell = os.pipe2(os.O_CLOEXEC | os.O_NONBLOCK)
        self._news, self.bell = io.FileIO(listener), io.FileIO(bell, "w")
        self.is_stream = self._socket is not None
        self._is_copying = self.is_stream
        self._unsent = memoryview(b"")
        # A buffered file may hold bytes that poll() cannot see. One large read takes them all,
        # but only from a plain file.
        self._is_plain = is_plain(self._file)
        self._may_be_buffered = not (self._is_plain and isinstance(self._file, io.RawIOBase))

    def wait(self, seconds: float | None) -> None:
        """Returns when there is news, the time is up, or some bytes have been copied."""
        if not self._is_copying or not self._socket:
            self._poll(self._news.fileno(), select.POLLIN, seconds)
        elif self._unsent:
            if self._poll(self._socket.fileno(), select.POLLOUT, seconds):
                self._unsent = self._unsent[self._socket.send(self._unsent, socket.MSG_NOSIGNAL):]
        elif (
            self._may_be_buffered
            or (source := _descriptor(self._file)) is None
            or self._poll(source, select.POLLIN, seconds)
        ):
            self._read(self._socket)

    def _poll(self, descriptor: int, event: int, seconds: float | None) -> bool:
        """Whether the descriptor is ready, and copying may go on."""
        poll = select.poll()
        poll.register(self._news, select.POLLIN)
        poll.register(descriptor, event)
        ready = dict(poll.poll(seconds and 1000 * seconds))
        if self._news.fileno() in ready:
            self._news.read(_BLOCK)
        return descriptor in ready and self._is_copying

    def _read(self, to: socket.socket) -> None:
        block = getattr(self._file, "read1", self._file.read)(_BLOCK)
        if block is None:
            self._may_be_buffered = False
        elif block:
            self._unsent = memoryview(block)
            is_full = len(block) == _BLOCK
            self._may_be_buffered = not self._is_plain or self._may_be_buffered and is_full
        else:
            self._is_copying = False
            to.shutdown(socket.SHUT_WR)

    def end_input(self) -> None:
        """Gives the library the end of its input. A caller's file stays open."""
        self._is_copying = False
        if self._socket:
            self._socket.shutdown(socket.SHUT_WR)
        if self._owns_file:
            self._file.close()

    def close(self) -> None:
        """For when the library no longer reads."""
        self.output.close()
        self.bell.close()
        self._news.close()
        if self._socket:
            self._socket.close()
