"""The life of native/replay.c's thread, and waiting for it."""

import ctypes
import os
import time
from collections.abc import Callable
from typing import Any

from . import _abi, _errors
from ._abi import library
from ._feed import Feed, Source
from ._handle import Handle
from ._values import RecordingInfo

# A stream's samples wait no longer than this for their batch to fill.
_PATIENCE_SECONDS = 1.0


class Replay:
    """Every running call refers to it, so none can race with its end.

    With a `profile` it gives no batches, and counts the samples there.
    """

    def __init__(
        self,
        engine: Handle,
        source: Source,
        kernel: _abi.Kernel | None,
        profile: Handle | None = None,
        **options: Any,
    ) -> None:
        self._feed = feed = Feed(source)
        recording = _abi.RecordingOptions(
            size=ctypes.sizeof(_abi.RecordingOptions),
            name=_abi.path(feed.name),
            kernel=None if kernel is None else ctypes.pointer(kernel),
            fd=feed.output.fileno(),
        )
        start = _abi.ReplayOptions(
            engine._as_parameter_, ctypes.pointer(recording), news_fd=feed.bell.fileno(),
            profile=profile._as_parameter_ if profile else None, **options,
        )

        def destroy(replay: ctypes.c_void_p) -> None:
            feed.end_input()
            library.sjpy_replay_destroy(replay)
            feed.close()

        self._handle = Handle(library.sjpy_replay_start, destroy, start, engine, profile)
        self.pid = engine.pid
        self.recording: int | None = None
        self._is_stopped = False

    def stop(self) -> None:
        self._is_stopped = True
        if self.pid == os.getpid():
            self._feed.end_input()
            library.sjpy_replay_stop(self._handle)

    def wait_for_header(self) -> None:
        progress = _abi.Progress()
        while self._take(_abi.TAKE_NOTHING, progress) and not progress.recording:
            self._feed.wait(None)
        self.recording = progress.recording

    def wait_for_end(self) -> None:
        progress = _abi.Progress()
        while self._take(_abi.TAKE_FULL, progress):
            self._feed.wait(None)
        self.recording = progress.recording

    def info(self) -> RecordingInfo:
        info = _abi.RecordingInfo(ctypes.sizeof(_abi.RecordingInfo))
        library.symjet_recording_info(self.recording, info)
        return RecordingInfo(
            **{name: getattr(info, name) for name in _abi.RECORDING_COUNTERS.split()},
            filtered_samples=info.filtered_samples,
            stack_ends={end: n for end, n in zip(_abi.STACK_ENDS, info.stack_ends) if n},
            omissions=frozenset(
                name for bit, name in enumerate(_abi.OMISSIONS) if info.omissions >> bit & 1
            ),
        )

    def next_batch(self, convert: Callable[[_abi.Batch], Any]) -> Any:
        """What `convert` makes of the next batch, or None after the last."""
        progress, due = _abi.Progress(), time.monotonic() + _PATIENCE_SECONDS
        try:
            while True:
                is_due = self._feed.is_stream and time.monotonic() > due
                if not self._take(_abi.TAKE_ANY if is_due else _abi.TAKE_FULL, progress):
                    return None
                if progress.batch:
                    return convert(progress.batch.contents)
                self._feed.wait(_PATIENCE_SECONDS / 4)
        finally:
            library.sjpy_batch_destroy(progress.batch)

    def _take(self, take: int, progress: _abi.Progress) -> bool:
        """False at the end."""
        library.sjpy_replay_take(self._handle, take, progress)
        if self._is_stopped:
            raise ValueError("the recording is closed")
        # A failure after the header is for the reader of the batches.
        if progress.result and not (take == _abi.TAKE_NOTHING and progress.recording):
            raise _errors.exception(progress.result, progress.message)
        return not progress.has_ended
