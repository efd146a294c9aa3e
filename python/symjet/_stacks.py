"""List columns, in which a row is a stack. C sees only their values, end to end."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from . import _abi
from ._columns import arrow_column, integer_chunks, is_constant
from ._values import AddressFlag

_MOST_IN_A_LIST = 2**31 - 1


class Shape:
    """How values are cut into rows. A null row has none."""

    def __init__(
        self, lengths: npt.ArrayLike, nulls: npt.ArrayLike = False, is_large: bool = False
    ) -> None:
        self.lengths = np.asarray(lengths, np.int64)
        self.offsets = np.concatenate([np.zeros(1, np.int64), np.cumsum(self.lengths)])
        self.count = int(self.offsets[-1])
        self._nulls = pa.array(np.asarray(nulls)) if np.any(nulls) else None
        self._is_large = is_large or self.count > _MOST_IN_A_LIST

    def nest(self, values: Any) -> Any:
        kind = pa.LargeListArray if self._is_large else pa.ListArray
        offsets = self.offsets if self._is_large else self.offsets.astype(np.int32)
        return kind.from_arrays(offsets, values, mask=self._nulls)


@dataclass(frozen=True)
class Argument:
    """A caller's column or constant. Only a column of lists has a shape."""

    what: str
    values: Any
    shape: Shape | None = None


def _is_python_list(value: object) -> bool:
    return value.ndim > 0 if isinstance(value, np.ndarray) else isinstance(value, (list, tuple))


def flatten(what: str, values: Any) -> Argument:
    is_array = isinstance(values, np.ndarray)
    if isinstance(values, (str, bytes)) or is_constant(values) or is_array and values.dtype != "O":
        return Argument(what, values)
    if is_array or isinstance(values, Sequence):
        if not _is_python_list(next((row for row in values if row is not None), None)):
            return Argument(what, values)
        if not all(row is None or _is_python_list(row) for row in values):
            raise TypeError(f"{what} must be all lists or all single values")
        rows = [() if row is None else row for row in values]
        shape = Shape([len(row) for row in rows], [row is None for row in values])
        return Argument(what, [value for row in rows for value in row], shape)
    column = arrow_column(values)
    kind = str(column.type).partition("<")[0]
    if "list" not in kind:
        return Argument(what, column)
    lengths = pc.list_value_length(column).fill_null(0).to_numpy()
    shape = Shape(lengths, column.is_null().to_numpy(), kind.startswith("large"))
    return Argument(what, pc.list_flatten(column), shape)


def _joined(given: Argument, bits: int) -> Any:
    chunks = integer_chunks(given.values, bits, given.what)
    return pa.chunked_array([chunk for chunk in chunks if len(chunk)] or [pa.array([], pa.uint8())])


def spread(given: Argument, stacks: Shape | None, bits: int) -> Any:
    """Gives a value for each address: its row's, or the one at its place in the row's list.

    Where that list is null or has another length than the stack, the values are null.
    """
    if stacks is None:
        if given.shape:
            raise TypeError(f"{given.what} has lists, and addresses has none")
        return given.values
    if is_constant(given.values):
        return given.values
    values = _joined(given, bits)
    rows = len(given.shape.lengths if given.shape else values)
    if rows != len(stacks.lengths):
        raise ValueError(f"{given.what} has {rows} rows, for {len(stacks.lengths)} stacks")
    if given.shape is None:
        return values.take(np.repeat(np.arange(rows), stacks.lengths))
    differs = given.shape.lengths != stacks.lengths
    if not differs.any():
        return values
    shifts = np.repeat((given.shape.offsets - stacks.offsets)[:-1], stacks.lengths)
    places = np.arange(stacks.count) + shifts
    return values.take(pa.array(places, mask=np.repeat(differs, stacks.lengths)))


def mark_callers(flags: Any, stacks: Shape | None) -> Any:
    """Adds RETURN to the flags of every address but the first of each stack."""
    if stacks is None:
        raise ValueError("callers=True needs lists of addresses: else pass AddressFlag.RETURN")
    marks = np.full(stacks.count, AddressFlag.RETURN, np.uint32)
    marks[stacks.offsets[:-1][stacks.lengths > 0]] = 0
    if is_constant(flags):
        return marks | np.uint32(_abi.word(flags, 32, "flags"))
    return pc.bit_wise_or(flags, pa.array(marks).cast(flags.type))
