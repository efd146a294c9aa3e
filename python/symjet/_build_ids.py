"""From a column of build-ids to a column of DSO ids."""

import contextlib
from typing import Any

import numpy as np
import pyarrow as pa

from ._abi import library
from ._columns import arrow_column
from ._handle import Handle

_TEXT = "string", "large_string", "string_view"
_BYTES = "binary", "large_binary", "binary_view", "fixed_size_binary", "null"


def open_dsos(engine: Handle, build_ids: Any, opened: contextlib.ExitStack) -> Any:
    """Gives each row's DSO id, or null where there is no build-id. `opened` closes them."""
    chunks = [chunk for chunk in arrow_column(build_ids).chunks if len(chunk)]
    return pa.chunked_array([_open_chunk(engine, chunk, opened) for chunk in chunks], pa.uint32())


def _open_chunk(engine: Handle, build_ids: Any, opened: contextlib.ExitStack) -> Any:
    encoded = build_ids.dictionary_encode()
    kind = str(encoded.dictionary.type).partition("[")[0]
    if kind not in _TEXT + _BYTES:
        raise TypeError(f"build_ids must be strings or binary, not {build_ids.type}")
    distinct = encoded.dictionary.cast(pa.large_binary()).fill_null(b"")
    _, offsets, text = distinct.buffers()
    dsos = np.zeros(len(distinct), np.uint32)
    opened.callback(library.sjpy_dsos_close, engine, dsos.ctypes, len(dsos))
    if len(dsos):
        library.sjpy_dsos_open(
            engine, offsets.address + 8 * distinct.offset, text.address if text else None,
            len(dsos), kind in _TEXT, dsos.ctypes,
        )
    return pa.array(dsos, mask=dsos == 0).take(encoded.indices)
