"""The life of an engine, a cache or a profile of the C library."""

import ctypes
import os
import weakref
from collections.abc import Callable
from typing import Self


def _end(destroy: Callable[..., None], pointer: ctypes.c_void_p, pid: int, *_: object) -> None:
    if pid == os.getpid():
        destroy(pointer)


class Handle:
    """Owns the C object. Every running call refers to it, so none can race with its end.

    `options` and whatever else it `needs` outlast it.
    """

    def __init__(
        self,
        create: Callable[..., None],
        destroy: Callable[..., None],
        options: ctypes.Structure | ctypes.c_uint32 | None,
        *needs: object,
    ) -> None:
        self.pid = os.getpid()
        self._as_parameter_ = ctypes.c_void_p()
        create(options, self._as_parameter_)
        # Not at exit, when daemon threads may still be resolving.
        end = weakref.finalize(self, _end, destroy, self._as_parameter_, self.pid, options, needs)
        end.atexit = False


class Owner:
    """What Engine, Cache and Profile share: a handle that can be closed, and serves one process."""

    _handle: Handle | None

    def close(self) -> None:
        """Frees it, once nothing else uses it. Results stay valid."""
        self._handle = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> str:
        raise TypeError(f"{self._noun()} cannot be copied or pickled: create one in each process")

    def _noun(self) -> str:
        return f"the {type(self).__name__.lower()}"

    def _use(self) -> Handle:
        handle = self._handle
        if handle is None:
            raise ValueError(f"{self._noun()} is closed")
        if handle.pid != os.getpid():
            raise RuntimeError(f"{self._noun()} was created before fork: create one in the child")
        return handle
