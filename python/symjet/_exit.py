"""Getting other threads out of Python before it exits.

Python ends a thread that wants the GIL after that, and within C++ this aborts the process.
Arrow's threads read ahead for DuckDB, and go on after its query has ended.
"""

import atexit
import os
import threading
import time
from collections.abc import Callable
from typing import Self

# A reader that has not come back by then has all that it wants.
_MOST_SECONDS = 1.0
_SECONDS_TO_LEAVE = 0.05

_visits: set["Visit"] = set()
_is_exiting = False


class Visit:
    """A generator's run. If another thread than the main one drives it, exit calls `end`."""

    def __init__(self, end: Callable[[], None]) -> None:
        self.end = end
        self.has_ended = threading.Event()

    def note_thread(self) -> None:
        if threading.get_ident() != threading.main_thread().ident:
            _visits.add(self)

    def __enter__(self) -> Self:
        self.note_thread()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        is_ended_by_exit = _is_exiting and self in _visits
        _visits.discard(self)
        self.has_ended.set()
        if is_ended_by_exit and kind and issubclass(kind, Exception):
            raise SystemExit  # which ends a daemon thread in silence


@atexit.register
def _end_visits() -> None:
    global _is_exiting
    _is_exiting = True
    visits, deadline = list(_visits), time.monotonic() + _MOST_SECONDS
    for visit in visits:
        visit.end()
    for visit in visits:
        visit.has_ended.wait(max(0, deadline - time.monotonic()))
    if visits:
        time.sleep(_SECONDS_TO_LEAVE)


os.register_at_fork(after_in_child=_visits.clear)
