"""The caller's columns of stacks, as the samples that a profile counts."""

import ctypes
import itertools
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from . import _abi
from ._columns import ArrowArray, ArrowStream, arrow_column, integer_chunks, is_constant
from ._stacks import Shape, flatten, mark_callers, spread

Names = ArrowArray | ArrowStream | npt.NDArray[Any] | Sequence[str | bytes | None]

SAMPLE: Any = np.dtype(_abi.Sample)
_COMM_SIZE = SAMPLE["comm"].itemsize
# Python handles signals between pieces.
_PIECE_FRAMES = 1 << 16


def _words(values: Any, rows: int, bits: int, what: str, null: int | None = None) -> Any:
    """A word for each row. A null is refused, unless `null` stands in for it."""
    kind = f"uint{bits}"
    if is_constant(values):
        return np.broadcast_to(np.array(_abi.word(values, bits, what), kind), rows)
    parts = [np.empty(0, kind)]
    for chunk in integer_chunks(values, bits, what):
        if not isinstance(chunk, np.ndarray):
            if chunk.null_count and null is None:
                raise ValueError(f"{what} must have no nulls")
            chunk = (chunk.fill_null(null) if chunk.null_count else chunk).to_numpy()
        if len(chunk) and chunk.itemsize * 8 > bits:
            for extreme in chunk.min(), chunk.max():
                _abi.word(extreme, bits, what)
        parts.append(chunk.astype(kind, copy=False))
    words = parts[1] if len(parts) == 2 else np.concatenate(parts)
    if len(words) != rows:
        raise ValueError(f"{what} has {len(words)} rows, for {rows} stacks")
    return words


def _padded(comm: object) -> bytes:
    if comm is not None and not isinstance(comm, (str, bytes)):
        raise TypeError(f"comm must be strings, not {type(comm).__name__}")
    return os.fsencode(comm or b"")[:_COMM_SIZE - 1].partition(b"\0")[0].ljust(_COMM_SIZE, b"\0")


def _comms(values: Any, rows: int) -> Any:
    if isinstance(values, (str, bytes)):
        return np.frombuffer(_padded(values), np.uint8)
    column = arrow_column(values)
    if len(column) != rows:
        raise ValueError(f"comm has {len(column)} rows, for {rows} stacks")
    parts = [np.empty((0, _COMM_SIZE), np.uint8)]
    for chunk in column.chunks:
        coded = chunk if pa.types.is_dictionary(chunk.type) else chunk.dictionary_encode()
        names = [*coded.dictionary.to_pylist(), None]
        table = np.frombuffer(b"".join(map(_padded, names)), np.uint8).reshape(-1, _COMM_SIZE)
        parts.append(table[coded.indices.cast(pa.int64()).fill_null(-1).to_numpy()])
    return np.concatenate(parts)


class Samples:
    """All is checked and converted at once, so that a wrong argument counts nothing."""

    def __init__(
        self, stacks: Any, *, pid: Any, tid: Any, comm: Any, time: Any, weight: Any, flags: Any,
        callers: bool,
    ) -> None:
        given = flatten("stacks", stacks)
        count = sum(map(len, integer_chunks(given.values, 64, "stacks")))
        shape = given.shape or Shape(np.ones(count))
        all_flags = spread(flatten("flags", flags), shape, 32)
        if callers:
            all_flags = mark_callers(all_flags, shape)
        # What is missing is one frame at address 0, which has no name.
        empty = shape.offsets[:-1][shape.lengths == 0]
        addrs = _words(given.values, count, 64, "stacks", null=0)
        all_flags = _words(all_flags, count, 32, "flags")
        if len(empty):
            addrs, all_flags = np.insert(addrs, empty, 0), np.insert(all_flags, empty, 0)
        self._addrs, self._flags = np.ascontiguousarray(addrs), np.ascontiguousarray(all_flags)
        self._shape = Shape(np.maximum(shape.lengths, 1))

        rows = len(shape.lengths)
        self._at = at = np.zeros(rows, SAMPLE)
        at["depth"] = self._shape.lengths
        at["pid"] = _words(pid, rows, 32, "pid")
        at["tid"] = at["pid"] if tid is None else _words(tid, rows, 32, "tid")
        at["comm"] = _comms(comm, rows)
        at["time"] = _words(time, rows, 64, "time", null=0)
        at["period"] = _words(weight, rows, 64, "weight")
        if rows and int(at["period"].max()) >= 1 << 63:
            raise ValueError("weight must be from 0 to 2**63 - 1")

    def __len__(self) -> int:
        return len(self._at)

    def pieces(self, first_number: int) -> Iterator[_abi.Samples]:
        """Each is valid until the next."""
        offsets = self._shape.offsets
        self._at["number"] = np.arange(first_number, first_number + len(self))
        cuts = np.searchsorted(offsets, np.arange(0, offsets[-1], _PIECE_FRAMES))
        for start, end in itertools.pairwise(sorted({*cuts.tolist(), len(self)})):
            at, frames = self._at[start:end], slice(offsets[start], offsets[end])
            at["first"] = offsets[start:end] - frames.start
            pids, times = (np.repeat(at[field], at["depth"]) for field in ("pid", "time"))
            batch = _abi.Addresses(
                size=ctypes.sizeof(_abi.Addresses),
                count=len(pids),
                addrs=self._addrs[frames].ctypes.data,
                flags=self._flags[frames].ctypes.data,
                pids=pids.ctypes.data,
                times=times.ctypes.data,
            )
            yield _abi.Samples(len(at), at.ctypes.data, batch)
