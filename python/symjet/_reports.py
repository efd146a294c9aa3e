"""The options of a report, as the library takes them."""

import ctypes
import os
from collections.abc import Sequence
from typing import Literal, get_args

from . import _abi

# Each in the order of its enum.
Format = Literal["top", "folded", "pprof", "svg"]
Key = Literal["symbol", "function", "line", "dso", "comm", "pid", "tid"]

_EXTENSIONS: dict[str, Format] = {
    ".folded": "folded", ".pprof": "pprof", ".pb.gz": "pprof", ".svg": "svg"
}


def format_of(name: str) -> Format:
    return next((kind for end, kind in _EXTENSIONS.items() if name.lower().endswith(end)), "top")


def place(what: str, value: str, choices: Sequence[str]) -> int:
    if value not in choices:
        raise ValueError(f"{what} must be one of {', '.join(choices)}, not {value!r}")
    return choices.index(value)


def _name(value: str | None) -> bytes | None:
    return None if value is None else _abi.path(os.fsencode(value))


def describe(
    format: Format,
    by: Key | Sequence[Key] | None,
    limit: int,
    event: str | None,
    callers_of: str | None,
    callees_of: str | None,
    threads: int,
    **options: bool,
) -> _abi.Report:
    """`options` are named as in _abi.REPORT_OPTIONS."""
    number = place("format", format, get_args(Format))
    keys = [by] if isinstance(by, str) else list(by or ())
    if len(keys) > _abi.MAX_KEYS:
        raise ValueError(f"by takes at most {_abi.MAX_KEYS} keys")
    if format != "top" and (
        keys or limit or callers_of or callees_of or options["by_total"] or options["full_names"]
    ):
        raise ValueError("by, sort, limit, callers_of, callees_of and full_names go with top")
    return _abi.Report(
        size=ctypes.sizeof(_abi.Report),
        format=number,
        options=sum(options[name] << bit for bit, name in enumerate(_abi.REPORT_OPTIONS)),
        event=_name(event),
        threads=_abi.threads(threads),
        limit=_abi.unsigned(limit, 32, "limit"),
        keys=tuple(1 + place("by", key, get_args(Key)) for key in keys),
        callers_of=_name(callers_of),
        callees_of=_name(callees_of),
    )
