"""The caller's columns, described to C where they lie."""

import bisect
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from . import _abi


class ArrowArray(Protocol):
    def __arrow_c_array__(self, requested_schema: Any = None) -> Any: ...


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


_Arrow = ArrowArray | ArrowStream
_Integers = npt.NDArray[np.integer[Any]] | Sequence[int | None]
_BuildIds = npt.NDArray[Any] | Sequence[str | bytes | None]
Integers = _Arrow | _Integers | Sequence[_Integers | None]
BuildIds = _Arrow | _BuildIds | Sequence[_BuildIds | None]

# Python handles signals between pieces.
_MOST_ROWS = 1 << 22


def arrow_column(values: Any) -> pa.ChunkedArray:
    if not hasattr(values, "__arrow_c_stream__") and not isinstance(values, pa.ChunkedArray):
        values = values if isinstance(values, pa.Array) else pa.array(values)
    if isinstance(values, pa.ChunkedArray):
        return values
    return pa.chunked_array([values] if isinstance(values, pa.Array) else values)


def is_constant(values: object) -> bool:
    return hasattr(values, "__index__") and not getattr(values, "ndim", 0)


def integer_chunks(values: Any, bits: int, what: str) -> list[Any]:
    if isinstance(values, (str, bytes)):
        raise TypeError(f"{what} must be integers, not {type(values).__name__}")
    if isinstance(values, Sequence):
        words = [None if value is None else _abi.word(value, bits, what) for value in values]
        return [pa.array(words, pa.uint64() if bits == 64 else pa.uint32())]
    if isinstance(values, np.ndarray) and not isinstance(values, np.ma.MaskedArray):
        if values.ndim != 1:
            raise ValueError(f"{what} must have one dimension, not {values.ndim}")
        if len(values) and (values.dtype.kind not in "iu" or not values.dtype.isnative):
            raise TypeError(f"{what} must be integers in native byte order, not {values.dtype}")
        return [values]
    chunks = arrow_column(values).chunks
    for chunk in chunks:
        if not pa.types.is_integer(chunk.type) and not pa.types.is_null(chunk.type):
            raise TypeError(f"{what} must be integers, not {chunk.type}")
    return [chunk.cast(pa.uint8()) if pa.types.is_null(chunk.type) else chunk for chunk in chunks]


class Column:
    """Keeps its chunks alive for as long as C may read them."""

    def __init__(self, values: Integers, bits: int, what: str) -> None:
        self.what = what
        self._chunks = [chunk for chunk in integer_chunks(values, bits, what) if len(chunk)]
        self.bounds = [0, *itertools.accumulate(map(len, self._chunks))]

    def __len__(self) -> int:
        return self.bounds[-1]

    def from_row(self, row: int) -> _abi.Column:
        """Valid up to the next of `bounds`."""
        number = bisect.bisect_right(self.bounds, row) - 1
        chunk, row = self._chunks[number], row - self.bounds[number]
        if isinstance(chunk, np.ndarray):
            stride = chunk.strides[0]
            return _abi.Column(chunk.ctypes.data + row * stride, None, 0, stride, chunk.itemsize)
        validity, values = chunk.buffers()
        row += chunk.offset
        width = chunk.type.bit_width // 8
        bitmap = validity.address if chunk.null_count else None
        return _abi.Column(values.address + row * width, bitmap, row, width, width)


def column_or_constant(values: Any, rows: int, bits: int, what: str) -> Column:
    if is_constant(values):
        constant = np.array(_abi.word(values, bits, what), f"uint{bits}")
        return Column(np.broadcast_to(constant, rows), bits, what)
    return Column(values, bits, what)


def pieces(addresses: Column, owners: Column, flags: Column, times: Column) -> Iterator[_abi.Input]:
    """Cuts the rows wherever any column starts a chunk."""
    columns = addresses, owners, flags, times
    cuts = set(range(0, len(addresses), _MOST_ROWS))
    for column in columns:
        if len(column) != len(addresses):
            raise ValueError(
                f"{column.what} has {len(column)} rows, for {len(addresses)} addresses"
            )
        cuts.update(column.bounds)
    for start, end in itertools.pairwise(sorted(cuts)):
        yield _abi.Input(end - start, *(column.from_row(start) for column in columns))
