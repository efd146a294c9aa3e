"""A lock that many may share, or one may have alone."""

import contextlib
import threading
from collections.abc import Iterator


class Turns:
    """Whoever waits to be alone keeps new sharers out, and so cannot starve."""

    def __init__(self) -> None:
        self._gate = threading.Lock()
        self._left = threading.Condition()  # guards `_sharers`
        self._sharers: set[object] = set()

    @contextlib.contextmanager
    def shared(self) -> Iterator[None]:
        sharer = object()
        try:
            with self._gate, self._left:
                self._sharers.add(sharer)
            yield
        finally:
            with self._left:
                self._sharers.discard(sharer)
                self._left.notify_all()

    @contextlib.contextmanager
    def alone(self) -> Iterator[None]:
        with self._gate:
            with self._left:
                self._left.wait_for(lambda: not self._sharers)
            yield
