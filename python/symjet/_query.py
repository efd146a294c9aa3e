"""Runs a query in C, into buffers that become Arrow arrays as they are."""

import ctypes
from collections.abc import Iterable, Sequence
from typing import Any, Literal, get_args

import pyarrow as pa

from . import _abi, _errors
from ._abi import library

Field = Literal[
    "symbol", "offset", "status", "dso", "build_id", "function", "file", "line", "column"
]

_DICTIONARIES = {
    "symbol": _abi.SYMBOLS, "dso": _abi.DSOS, "build_id": _abi.BUILD_IDS,
    "function": _abi.FUNCTIONS, "file": _abi.FILES,
}
_STATUSES = pa.array(_abi.STATUSES, pa.string())


def check_fields(fields: Sequence[str], *also_known: str) -> None:
    known = *also_known, *get_args(Field)
    if not fields or not set(fields) <= set(known) or len(set(fields)) < len(fields):
        raise ValueError(f"fields must be a list of some of {', '.join(known)}, not {fields!r}")


def plain_type(field: Field) -> Any:
    """A field's type, with strings in place of dictionaries."""
    kind = {"offset": pa.uint64(), "line": pa.uint32(), "column": pa.uint32()}.get(field)
    return pa.list_(kind or pa.string()) if field in _abi.LISTS else kind or pa.string()


def _bits(names: Sequence[str], fields: Sequence[Field]) -> int:
    return sum(1 << bit for bit, name in enumerate(names) if name in fields)


def wanted(fields: Sequence[Field], demangle: bool) -> _abi.Wanted:
    return _abi.Wanted(_bits(_abi.FIELDS, fields), _bits(_abi.LISTS, fields), demangle)


def _all_valid(count: int) -> Any:
    validity = pa.allocate_buffer((count + 7) // 8)
    ctypes.memset(validity.address, 0xFF, validity.size)
    return validity


def _dictionary(query: int, kind: int) -> Any:
    strings = _abi.Strings()
    library.sjpy_query_strings(query, kind, strings)
    offsets, text = pa.allocate_buffer(4 * (strings.count + 1)), pa.allocate_buffer(strings.size)
    library.sjpy_query_copy_strings(query, kind, offsets.address, text.address)
    return pa.StringArray.from_buffers(strings.count, offsets, text)


def _array(query: int, field: Field, rows: int, buffers: list[Any]) -> Any:
    if field == "offset":
        return pa.Array.from_buffers(pa.uint64(), rows, buffers)
    if field == "status":
        index_type, dictionary = pa.int8(), _STATUSES
    else:
        index_type, dictionary = pa.int32(), _dictionary(query, _DICTIONARIES[field])
    indexes = pa.Array.from_buffers(index_type, rows, buffers)
    return pa.DictionaryArray.from_arrays(indexes, dictionary, safe=False)


def _list_array(query: int, field: Field, offsets: Any) -> Any:
    count = offsets[-1].as_py()
    validity, values = buffers = [_all_valid(count), pa.allocate_buffer(4 * count)]
    library.sjpy_query_copy_list(query, _abi.LISTS.index(field), values.address, validity.address)
    if field in _DICTIONARIES:
        return pa.ListArray.from_arrays(offsets, _array(query, field, count, buffers))
    return pa.ListArray.from_arrays(offsets, pa.Array.from_buffers(pa.uint32(), count, buffers))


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

    def arrays(self, query: int) -> list[Any]:
        return [self._field(query, field) for field in self._fields]

    def _field(self, query: int, field: Field) -> Any:
        rows, buffers = self._rows, self._buffers
        if field in _abi.LISTS:
            offsets = pa.Array.from_buffers(pa.int32(), rows + 1, [None, buffers["list_offsets"]])
            return _list_array(query, field, offsets)
        if field == "status":
            return _array(query, field, rows, [None, buffers["statuses"]])
        return _array(query, field, rows, [buffers[f"{field}_validity"], buffers[f"{field}s"]])


def run(
    engine: object,
    space: int,
    rows: int,
    pieces: Iterable[_abi.Input],
    fields: Sequence[Field],
    demangle: bool,
) -> list[Any]:
    check_fields(fields)
    buffers = Buffers(fields, rows)
    query = library.sjpy_query_create(engine, space, demangle, buffers.output())
    if not query:
        raise MemoryError
    try:
        for piece in pieces:
            if result := library.sjpy_query_append(query, piece):
                raise _errors.exception(result, library.sjpy_query_error(query))
        return buffers.arrays(query)
    finally:
        library.sjpy_query_destroy(query)
