"""Runs a query in C, into buffers that become Arrow arrays as they are."""

import ctypes
from collections.abc import Iterable, Sequence
from typing import Any, Literal, get_args

import pyarrow as pa

from . import _abi, _errors
from ._abi import library
from ._handle import Handle

Field = Literal[
    "symbol", "offset", "status", "dso", "build_id", "function", "file", "line", "column"
]

_DICTIONARIES = {
    "symbol": _abi.SYMBOLS, "dso": _abi.DSOS, "build_id": _abi.BUILD_IDS,
    "function": _abi.FUNCTIONS, "file": _abi.FILES,
}
_NUMBERS = {"offset": pa.uint64(), "line": pa.uint32(), "column": pa.uint32()}
_EMPTY = pa.allocate_buffer(0)
_STATUSES = pa.array(_abi.STATUSES, pa.string())


def check_fields(fields: Sequence[str], *also_known: str) -> None:
    known = *also_known, *get_args(Field)
    if not fields or not set(fields) <= set(known) or len(set(fields)) < len(fields):
        raise ValueError(f"fields must be a list of some of {', '.join(known)}, not {fields!r}")


def plain_type(field: Field) -> Any:
    """A field's type, with strings in place of dictionaries."""
    kind = _NUMBERS.get(field, pa.string())
    return pa.list_(kind) if field in _abi.LISTS else kind


def plain(column: Any) -> Any:
    """One of a query's results, as it came, with strings in place of dictionaries."""
    if isinstance(column, pa.ListArray):
        values = plain(column.values)
        return pa.Array.from_buffers(
            pa.list_(values.type), len(column), column.buffers()[:2], children=[values]
        )
    if not isinstance(column, pa.DictionaryArray):
        return column
    if column.type.index_type != pa.int32():
        return column.dictionary_decode()
    validity, indexes = column.indices.buffers()
    parts = indexes, validity, *column.dictionary.buffers()[1:]
    coded = _abi.Coded(len(column), *(None if part is None else part.address for part in parts))
    offsets = pa.allocate_buffer(4 * (len(column) + 1))
    size = library.sjpy_plain_offsets(coded, offsets.address)
    if size >= 1 << 31:
        raise _errors.TooLargeError("a batch's strings exceed 2 GiB: make batches smaller")
    text = pa.allocate_buffer(size)
    library.sjpy_plain_bytes(coded, offsets.address, text.address)
    return pa.StringArray.from_buffers(len(column), offsets, text, validity)


def _bits(names: Sequence[str], fields: Sequence[Field]) -> int:
    return sum(1 << bit for bit, name in enumerate(names) if name in fields)


def wanted(fields: Sequence[Field], demangle: bool) -> _abi.Wanted:
    return _abi.Wanted(_bits(_abi.FIELDS, fields), _bits(_abi.LISTS, fields), demangle)


def _all_valid(count: int) -> Any:
    validity = pa.allocate_buffer((count + 7) // 8)
    ctypes.memset(validity.address, 0xFF, validity.size)
    return validity


def _grown(buffer: Any, size: int) -> Any:
    if size <= buffer.size:
        return buffer
    grown = pa.allocate_buffer(max(size, 2 * buffer.size))
    ctypes.memmove(grown.address, buffer.address, buffer.size)
    return grown


class Results:
    """Copies a query's dictionaries and lists. A dictionary only grows, so arrays can share it."""

    def __init__(self, query: int) -> None:
        self._query = query
        self._copied: dict[int, tuple[int, Any, Any]] = {}

    def _dictionary(self, kind: int) -> Any:
        strings = _abi.Strings()
        library.sjpy_query_strings(self._query, kind, strings)
        first, offsets, text = self._copied.get(kind, (0, _EMPTY, _EMPTY))
        offsets, text = _grown(offsets, 4 * (strings.count + 1)), _grown(text, strings.size)
        library.sjpy_query_copy_strings(self._query, kind, first, offsets.address, text.address)
        self._copied[kind] = strings.count, offsets, text
        return pa.StringArray.from_buffers(strings.count, offsets, text)

    def array(self, field: Field, rows: int, buffers: list[Any]) -> Any:
        if field in _NUMBERS:
            return pa.Array.from_buffers(_NUMBERS[field], rows, buffers)
        if field == "status":
            index_type, dictionary = pa.int8(), _STATUSES
        else:
            index_type, dictionary = pa.int32(), self._dictionary(_DICTIONARIES[field])
        indexes = pa.Array.from_buffers(index_type, rows, buffers)
        return pa.DictionaryArray.from_arrays(indexes, dictionary, safe=False)

    def list_array(self, field: Field, offsets: Any) -> Any:
        count = offsets[-1].as_py()
        validity, values = buffers = [_all_valid(count), pa.allocate_buffer(4 * count)]
        number = _abi.LISTS.index(field)
        library.sjpy_query_copy_list(self._query, number, values.address, validity.address)
        return pa.ListArray.from_arrays(offsets, self.array(field, count, buffers))


class Buffers:
    """What a struct sjpy_output points to. The lists' values are counted as they are found."""

    def __init__(self, fields: Sequence[Field], rows: int) -> None:
        self._fields, self._rows = fields, rows
        # By member. Arrow's pool reuses the pages of earlier results, which spares faults.
        self._buffers: dict[str, Any] = {}
        for field in fields:
            if field in _abi.LISTS:
                self._buffers["list_offsets"] = pa.allocate_buffer(4 * (rows + 1))
            elif field == "status":
                self._buffers["statuses"] = pa.allocate_buffer(rows)
            else:
                width = 8 if field == "offset" else 4
                self._buffers[f"{field}s"] = pa.allocate_buffer(width * rows)
                self._buffers[f"{field}_validity"] = _all_valid(rows)

    def output(self) -> _abi.Output:
        addresses = {member: buffer.address for member, buffer in self._buffers.items()}
        return _abi.Output(lists=_bits(_abi.LISTS, self._fields), **addresses)

    def copy_from(self, output: _abi.Output) -> None:
        for member, buffer in self._buffers.items():
            ctypes.memmove(buffer.address, getattr(output, member), buffer.size)

    def arrays(self, results: Results) -> list[Any]:
        return [self._field(results, field) for field in self._fields]

    def _field(self, results: Results, field: Field) -> Any:
        rows, buffers = self._rows, self._buffers
        if field in _abi.LISTS:
            offsets = pa.Array.from_buffers(pa.int32(), rows + 1, [None, buffers["list_offsets"]])
            return results.list_array(field, offsets)
        if field == "status":
            return results.array(field, rows, [None, buffers["statuses"]])
        return results.array(field, rows, [buffers[f"{field}_validity"], buffers[f"{field}s"]])


class Query:
    """Calls that share dictionaries, and so fetch each name once. For one thread."""

    def __init__(self, engine: Handle, space: int, demangle: bool) -> None:
        self._engine = engine  # which must outlast it
        self._query = library.sjpy_query_create(engine, space, demangle)
        if not self._query:
            raise MemoryError
        self._results = Results(self._query)

    def close(self) -> None:
        query, self._query = self._query, None
        library.sjpy_query_destroy(query)

    def size(self) -> int:
        return int(library.sjpy_query_size(self._query))

    def run(self, rows: int, pieces: Iterable[_abi.Input], fields: Sequence[Field]) -> list[Any]:
        """After a failure, it may only be closed."""
        check_fields(fields)
        buffers = Buffers(fields, rows)
        library.sjpy_query_begin(self._query, buffers.output())
        for piece in pieces:
            if result := library.sjpy_query_append(self._query, piece):
                raise _errors.exception(result, library.sjpy_query_error(self._query))
        return buffers.arrays(self._results)
