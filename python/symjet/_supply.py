"""Files from the caller's own storage."""

import ctypes
import enum
import io
import os
import threading
from collections.abc import Callable
from typing import Protocol

from . import _abi
from ._abi import library
from ._feed import is_plain
from ._handle import Handle


class Supply(enum.Enum):
    """What `supply` may answer in place of a file. Rows that need the file are then pending."""

    LATER = -5000  # Cache.add_file() or Cache.rescan() will follow; else after retry_seconds
    AGAIN = -5001  # the next batch that needs it asks again


class OpenFile(Protocol):
    def fileno(self) -> int: ...

    def close(self) -> None: ...


# Bytes are a file's content here, and not its path.
File = str | os.PathLike[str] | bytes | bytearray | memoryview | int | OpenFile
SupplyFunction = Callable[[str | None, str | None, bool], File | Supply | None]

_NO_FILE = -1


def _in_memory(content: bytes | bytearray | memoryview) -> int:
    descriptor = int(library.memfd_create(b"symjet", _abi.MFD_CLOEXEC))
    if descriptor < 0:
        raise OSError("cannot create a file in memory")
    with open(descriptor, "wb") as file:
        file.write(content)
        file.flush()
        return os.dup(descriptor)


def new_descriptor(file: File) -> int:
    """One that is the caller's to close, while `file` stays as it is."""
    if isinstance(file, (str, os.PathLike)):
        return os.open(file, os.O_RDONLY | os.O_NONBLOCK)  # a FIFO must not block it
    if isinstance(file, (bytes, bytearray, memoryview)):
        return _in_memory(file)
    if isinstance(file, io.BufferedIOBase) and not is_plain(file):
        if file.seekable():
            file.seek(0)
        return _in_memory(file.read())
    if type(file) is int:  # False would be standard input
        return os.dup(file)
    if isinstance(file, int) or not hasattr(file, "fileno"):
        raise TypeError(f"a file is a path, bytes, a descriptor or an open file, not {file!r}")
    getattr(file, "flush", lambda: None)()
    return os.dup(file.fileno())


def _take(answer: File | Supply | None) -> int:
    if answer is None or isinstance(answer, Supply):
        return _NO_FILE if answer is None else answer.value
    try:
        descriptor = new_descriptor(answer)
    except FileNotFoundError:
        return _NO_FILE
    if isinstance(answer, int):
        os.close(answer)
    elif not isinstance(answer, (str, os.PathLike, bytes, bytearray, memoryview)):
        answer.close()
    return descriptor


def _create_supplier(_: None, supplier: ctypes.c_void_p) -> None:
    library.sjpy_supplier_create(supplier)


class _Supplier:
    """Calls `supply` on a new daemon thread for each question of the library, until closed."""

    def __init__(self, supply: SupplyFunction) -> None:
        if not callable(supply):
            raise TypeError(f"supply must be a function, not {supply!r}")
        self._supply = supply
        self.handle = Handle(_create_supplier, library.sjpy_supplier_destroy, None)
        threading.Thread(target=self._listen, name="symjet supplier", daemon=True).start()

    def close(self) -> None:
        """Does not wait for calls that are running. Their files will be closed."""
        library.sjpy_supplier_close(self.handle)

    def _listen(self) -> None:
        while library.sjpy_supplier_next(self.handle, question := _abi.Question()):
            thread = threading.Thread(
                target=self._answer, args=[question], name="symjet supply", daemon=True
            )
            try:
                thread.start()
            except RuntimeError:
                library.sjpy_supplier_answer(self.handle, question.number, Supply.AGAIN.value)

    def _answer(self, question: _abi.Question) -> None:
        """An exception ends the thread, and so reaches threading.excepthook."""
        answer = Supply.LATER.value
        try:
            path = os.fsdecode(question.path) or None
            answer = _take(self._supply(_abi.build_id_text(question.id), path, question.debug))
        finally:
            library.sjpy_supplier_answer(self.handle, question.number, answer)


def supplied_handle(
    create: Callable[..., None],
    destroy: Callable[..., None],
    options: _abi.Options | _abi.CacheOptions,
    supply: SupplyFunction | None,
    *needs: object,
) -> Handle:
    """Creates a cache, or an engine with a cache of its own, that asks `supply`."""
    if supply is None:
        return Handle(create, destroy, options, *needs)
    supplier = _Supplier(supply)
    options.supply = ctypes.cast(library.sjpy_supply, ctypes.c_void_p)
    options.supply_context = supplier.handle._as_parameter_

    def close_and_destroy(pointer: ctypes.c_void_p) -> None:
        supplier.close()  # first, since a cache waits for its loads
        destroy(pointer)

    try:
        return Handle(create, close_and_destroy, options, *needs)
    except BaseException:
        supplier.close()
        raise
