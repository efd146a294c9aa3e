"""Runs a query in C, into buffers that become Arrow arrays as they are."""

import ctypes
from collections.abc import Iterable, Sequence
from typing import Any, Literal, get_args

import pyarrow as pa

from . import _abi, _errors
from ._abi import library

Field = Literal["symbol", "offset", "status", "dso", "build_id"]

_DICTIONARIES = {"symbol": _abi.SYMBOLS, "dso": _abi.DSOS, "build_id": _abi.BUILD_IDS}
_STATUSES = pa.array(_abi.STATUSES, pa.string())


def check_fields(fields: Sequence[str]) -> None:
    known = get_args(Field)
    if not fields or not set(fields) <= set(known) or len(set(fields)) < len(fields):
        raise ValueError(f"fields must be a list of some of {', '.join(known)}, not {fields!r}")


def _allocate(field: Field, rows: int, output: _abi.Output) -> list[Any]:
    # Arrow's pool reuses the pages of earlier results, which spares a fault for each.
    if field == "status":
        values = pa.allocate_buffer(rows)
        output.statuses = values.address
        return [None, values]
    values = pa.allocate_buffer(rows * (8 if field == "offset" else 4))
    validity = pa.allocate_buffer((rows + 7) // 8)
    ctypes.memset(validity.address, 0xFF, validity.size)
    setattr(output, f"{field}s", values.address)
    setattr(output, f"{field}_validity", validity.address)
    return [validity, values]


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


def run(
    engine: object,
    space: int,
    rows: int,
    pieces: Iterable[_abi.Input],
    fields: Sequence[Field],
    demangle: bool,
) -> pa.RecordBatch:
    check_fields(fields)
    output = _abi.Output()
    buffers = {field: _allocate(field, rows, output) for field in fields}
    query = library.sjpy_query_create(engine, space, demangle, output)
    if not query:
        raise MemoryError
    try:
        for piece in pieces:
            if result := library.sjpy_query_append(query, piece):
                raise _errors.exception(result, library.sjpy_query_error(query))
        arrays = [_array(query, field, rows, buffers[field]) for field in fields]
    finally:
        library.sjpy_query_destroy(query)
    return pa.RecordBatch.from_arrays(arrays, list(fields))
