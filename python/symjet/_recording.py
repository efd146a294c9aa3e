"""perf.data as Arrow batches."""

import ctypes
import os
from collections.abc import Iterator, Sequence
from typing import Any, Literal, Self

import numpy as np
import pyarrow as pa

from . import _abi, _exit, _query
from ._abi import Path, library
from ._engine import Engine, kernel_files
from ._feed import Source
from ._query import Field
from ._replay import Replay
from ._samples import SAMPLE
from ._stacks import Shape
from ._values import RecordingInfo

StackField = Field | Literal["address"]

_SAMPLE_COLUMNS = [
    ("time", pa.uint64()), ("pid", pa.int32()), ("tid", pa.int32()), ("cpu", pa.int32()),
    ("comm", pa.string()), ("event", pa.string()), ("period", pa.uint64()),
    ("stack_end", pa.string()),
]


def _copy(address: int, kind: Any, count: int) -> Any:
    return np.frombuffer(ctypes.string_at(address, count * np.dtype(kind).itemsize), kind)


def _text(name: bytes) -> str:
    return name.partition(b"\0")[0].decode(errors="backslashreplace")


def _comms(samples: Any) -> Any:
    padded = pa.py_buffer(samples["comm"].tobytes())
    coded = pa.Array.from_buffers(pa.binary(16), len(samples), [None, padded]).dictionary_encode()
    names = [_text(name) for name in coded.dictionary.to_pylist()]
    return pa.array(names, pa.string()).take(coded.indices)


def _sample_columns(recording: int | None, samples: Any) -> list[Any]:
    events = pa.array(samples["event"].copy()).dictionary_encode()
    types = []
    for number in events.dictionary.to_pylist():
        types.append(_abi.EventType(ctypes.sizeof(_abi.EventType)))
        library.symjet_recording_event(recording, number, types[-1])
    places = events.indices.to_numpy()
    lacks_time = np.array([not kind.has_time for kind in types])[places]
    lacks_cpu = np.array([not kind.has_cpu for kind in types])[places]
    return [
        pa.array(samples["time"].copy(), mask=lacks_time),
        pa.array(samples["pid"].astype(np.int32)),
        pa.array(samples["tid"].astype(np.int32)),
        pa.array(samples["cpu"].astype(np.int32), mask=lacks_cpu),
        _comms(samples),
        pa.array([_text(kind.name) for kind in types], pa.string()).take(events.indices),
        pa.array(samples["period"].copy()),
        pa.array(_abi.STACK_ENDS, pa.string()).take(samples["stack_end"].copy()),
    ]


class Recording:
    """A perf.data file, pipe or directory, which is read once, at most two batches ahead.

    `source` is a path, a descriptor or a binary file; the last two stay open. An `engine` says
    where files are, and forgets its processes and kernel. Without `kallsyms` or `vmlinux`, the
    recorded kernel is looked for. A batch has up to about `batch_frames` frames.
    """

    def __init__(
        self,
        source: Source,
        *,
        fields: Sequence[StackField] = ("address", "symbol", "offset", "dso"),
        demangle: bool = True,
        engine: Engine | None = None,
        kallsyms: Path | None = None,
        vmlinux: Path | None = None,
        modules: Path | None = None,
        module_sections: Path | None = None,
        slide: int | None = None,
        batch_frames: int = 1 << 18,
        threads: int = 0,
    ) -> None:
        _query.check_fields(fields, "address")
        if not 1 <= batch_frames <= 1 << 24:
            raise ValueError(f"batch_frames must be from 1 to 2**24, not {batch_frames}")
        threads = _abi.threads(threads)
        self._fields = list(fields)
        self._resolved: list[Field] = [field for field in fields if field != "address"]
        self.schema = pa.schema(_SAMPLE_COLUMNS + [
            (field, pa.list_(pa.uint64() if field == "address" else _query.plain_type(field)))
            for field in fields
        ])
        self._replay: Replay | None = Replay(
            (engine or Engine(threads=threads))._use(),
            source,
            kernel_files(kallsyms, vmlinux, modules, module_sections, slide),
            wanted=_query.wanted(self._resolved, demangle),
            batch_rows=batch_frames,
            threads=threads or library.symjet_default_threads(),
        )
        try:
            self._replay.wait_for_header()
        except BaseException:
            self.close()
            raise

    def batches(self) -> pa.RecordBatchReader:
        """The samples that have not been read yet, in time order, with a row for each.

        If the recording is cut or damaged, BadDataError follows its last whole sample.
        """
        self._use()
        return pa.RecordBatchReader.from_batches(self.schema, self._batches())

    def info(self) -> RecordingInfo:
        """Tells what has been read so far."""
        return self._use().info()

    def close(self) -> None:
        """Stops reading, as dropping it and its readers does. Batches stay valid."""
        replay, self._replay = self._replay, None
        if replay:
            replay.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _use(self) -> Replay:
        replay = self._replay
        if replay is None:
            raise ValueError("the recording is closed")
        if replay.pid != os.getpid():
            raise RuntimeError("the recording was opened before fork: open it in the child")
        return replay

    def _batches(self) -> Iterator[pa.RecordBatch]:
        with _exit.Visit(self.close) as visit:
            while (batch := self._next_batch()) is not None:
                yield batch
                visit.note_thread()

    def _next_batch(self) -> Any:
        replay = self._use()
        try:
            return replay.next_batch(lambda batch: self._convert(replay.recording, batch))
        except BaseException:
            replay.stop()  # a batch or some input may have been lost
            raise

    def _convert(self, recording: int | None, batch: _abi.Batch) -> pa.RecordBatch:
        samples = _copy(batch.samples, SAMPLE, batch.sample_count)
        buffers = _query.Buffers(self._resolved, batch.row_count)
        buffers.copy_from(batch.output)
        frames: dict[str, Any] = {
            field: _query.plain(array)
            for field, array in zip(self._resolved, buffers.arrays(_query.Results(batch.query)))
        }
        if "address" in self._fields:
            frames["address"] = pa.array(_copy(batch.addrs, np.uint64, batch.row_count))
        stacks = Shape(samples["depth"])
        columns = _sample_columns(recording, samples)
        columns += [stacks.nest(frames[field]) for field in self._fields]
        return pa.RecordBatch.from_arrays(columns, schema=self.schema)
