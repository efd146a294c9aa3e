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


def check_fields(fields: Sequence[str]) -> None:
    known = get_args(Field)
    if not fields or not set(fields) <= set(known) or len(set(fields)) < len(fields):
        raise ValueError(f"fields must be a list of some of {', '.join(known)}, not {fields!r}")


def _all_valid(count: int) -> Any:
    validity = pa.allocate_buffer((count + 7) // 8)
    ctypes.memset(validity.address, 0xFF, validity.size)
    return validity


def _allocate(field: Field, rows: int, output: _abi.Output) -> list[Any]:
    # Arrow's pool reuses the pages of earlier results, which spares a fault for each.
    if field == "status":
        values = pa.allocate_buffer(rows)
        output.statuses = values.address
        return [None, values]
    values = pa.allocate_buffer(rows * (8 if field == "offset" else 4))
    validity = _all_valid(rows)
    setattr(output, f"{field}s", values.address)
    setattr(output, f"{field}_validity", validity.address)
    return [validity, values]


def _allocate_offsets(lists: Sequence[Field], rows: int, output: _abi.Output) -> Any:
    """The list columns share these. Their values are counted as they are found."""
    offsets = pa.allocate_buffer(4 * (rows + 1))
    output.list_offsets = offsets.address
    output.lists = sum(1 << _abi.LISTS.index(field) for field in lists)
    return pa.Array.from_buffers(pa.int32(), rows + 1, [None, offsets])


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


def arrays(
    query: int, fields: Sequence[Field], rows: int, buffers: dict[Field, list[Any]], offsets: Any
) -> list[Any]:
    return [
        _list_array(query, field, offsets) if field in _abi.LISTS
        else _array(query, field, rows, buffers[field])
        for field in fields
    ]


def run(
    engine: object,
    space: int,
    rows: int,
    pieces: Iterable[_abi.Input],
    fields: Sequence[Field],
    demangle: bool,
) -> list[Any]:
    check_fields(fields)
    output = _abi.Output()
    lists = [field for field in fields if field in _abi.LISTS]
    buffers = {field: _allocate(field, rows, output) for field in fields if field not in lists}
    offsets = _allocate_offsets(lists, rows, output) if lists else None
    query = library.sjpy_query_create(engine, space, demangle, output)
    if not query:
        raise MemoryError
    try:
        for piece in pieces:
            if result := library.sjpy_query_append(query, piece):
                raise _errors.exception(result, library.sjpy_query_error(query))
        return arrays(query, fields, rows, buffers, offsets)
    finally:
        library.sjpy_query_destroy(query)
