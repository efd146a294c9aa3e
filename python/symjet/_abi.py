"""symjet.h and the headers of native/ for ctypes, which releases the GIL around every call.

tests/test_abi.py compares these layouts with the compiler's.
"""

import ctypes
import operator
import os
from collections.abc import Iterable
from ctypes import POINTER, Structure, c_bool, c_char, c_char_p, c_int, c_size_t, c_ssize_t
from ctypes import c_uint8, c_uint16, c_uint32, c_uint64, c_void_p
from typing import Any, SupportsIndex

from . import _errors

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]

BUILD_ID_MAX = 64
STATUS_COUNT = 9
FIRST_SYMBOL = 16
MAX_KEYS = 8
MAX_THREADS = 1024
MFD_CLOEXEC = 1
SPACE_RUNTIME, SPACE_OFFSET, SPACE_OBJDUMP = range(3)
UNKNOWN_MACHINE, THIS_MACHINE, OTHER_MACHINE = range(3)
SYMBOLS, DSOS, BUILD_IDS, FUNCTIONS, FILES = range(5)
TAKE_NOTHING, TAKE_FULL, TAKE_ANY = range(3)
FIELDS = ("symbol", "offset", "status", "dso", "build_id")
LISTS = ("function", "file", "line", "column")
INDEX_OUTCOMES = ("written", "kept", "skipped", "failed")
LINE_SOURCES = (None, "dwarf", "go", "jitdump", "index")
STACK_ENDS = (
    "recorded", "whole", "short_copy", "unreadable", "no_file", "no_rules", "in_exec", "other_cpu",
    "no_registers", "never_came", "switched",
)
REPORT_OPTIONS = ("by_samples", "no_inlines", "mangled", "normalize", "by_total", "full_names")
OMISSIONS = (
    "payloads", "branches", "traces", "data", "weights", "registers", "switches", "counts",
    "cgroups", "namespaces", "page_sizes", "transactions", "throttling", "unknown",
)


def _fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class BuildId(Structure):
    _fields_ = [("length", c_uint32), ("bytes", c_uint8 * BUILD_ID_MAX)]


class Debuginfod(Structure):
    _fields_ = [
        ("size", c_size_t), *_fields(c_void_p, "progress context"), ("timeout_ms", c_uint64)
    ]


class Options(Structure):
    _fields_ = [
        ("size", c_size_t),
        ("symfs", c_char_p),
        ("debug_dirs", POINTER(c_char_p)),
        ("buildid_dir", c_char_p),
        ("vdsos", POINTER(c_char_p)),
        *_fields(c_void_p, "supply supply_context"),
        ("memory_budget", c_size_t),
        *_fields(c_uint32, "threads retry_ms search machine"),
        ("cache", c_void_p),
        ("process_limit", c_size_t),
        ("debuginfod", POINTER(Debuginfod)),
    ]


class CacheOptions(Structure):
    _fields_ = [
        ("size", c_size_t),
        ("debug_dirs", POINTER(c_char_p)),
        ("buildid_dir", c_char_p),
        *_fields(c_void_p, "supply supply_context"),
        ("memory_budget", c_size_t),
        *_fields(c_uint32, "threads retry_ms"),
        ("debuginfod", POINTER(Debuginfod)),
    ]


SEGMENT = "file_offset file_size objdump_addr memory_size"


class Segment(Structure):
    _fields_ = [*_fields(c_uint64, SEGMENT), *_fields(c_uint32, "flags reserved")]


class Event(Structure):
    _fields_ = [
        *_fields(c_uint32, "kind pid"),
        *_fields(c_uint64, "time start length pgoff"),
        ("path", c_char_p),
        ("build_id", POINTER(BuildId)),
        ("inode", c_uint64),
        *_fields(c_uint32, "generation flags parent dso uid"),
        ("reserved", c_uint32 * 3),
    ]


class Kernel(Structure):
    _fields_ = [
        ("size", c_size_t),
        *_fields(c_char_p, "kallsyms vmlinux modules module_sections"),
        *_fields(c_uint64, "slide has_slide"),
        ("maps", c_void_p),
        ("map_count", c_size_t),
    ]


class DsoInfo(Structure):
    _fields_ = [
        ("size", c_size_t),
        ("name", c_char_p),
        *_fields(c_int, "kind status"),
        *_fields(c_uint8, "elf_class byte_order"),
        ("machine", c_uint16),
        ("build_id", BuildId),
        ("segments", c_void_p),
        ("segment_count", c_size_t),
        *_fields(c_bool, "has_offsets loaded stripped"),
        ("symbol_count", c_size_t),
        ("problem", c_char * 256),
    ]


class LineInfo(Structure):
    _fields_ = [
        ("size", c_size_t),
        ("source", c_int),
        *_fields(c_uint32, "units compiled_units damaged_units lacking_units"),
        ("path", c_char * 1024),
        ("problem", c_char * 256),
    ]


COUNTERS = (
    "loads failed_loads evictions table_bytes name_bytes symbols dsos processes "
    "dropped_processes garbage_bytes line_bytes compiled_units"
)


class Stats(Structure):
    _fields_ = [
        ("size", c_size_t),
        ("frames", c_uint64 * FIRST_SYMBOL),
        *_fields(c_uint64, COUNTERS),
    ]


class Indexed(Structure):
    _fields_ = [
        ("outcome", c_int),
        *_fields(c_char_p, "path problem index"),
        ("bytes", c_uint64),
        ("symbol_count", c_uint32),
        ("lines", c_int),
        ("stripped", c_bool),
    ]


IndexReport = ctypes.CFUNCTYPE(None, c_void_p, POINTER(Indexed))


class Indexing(Structure):
    _fields_ = [
        ("size", c_size_t),
        ("directory", c_char_p),
        ("paths", POINTER(c_char_p)),
        ("search", POINTER(CacheOptions)),
        ("id", POINTER(BuildId)),
        ("report", IndexReport),
        ("context", c_void_p),
        ("segments", POINTER(Segment)),
        ("segment_count", c_size_t),
    ]


class RecordingOptions(Structure):
    _fields_ = [
        ("size", c_size_t),
        ("name", c_char_p),
        ("prefix", c_void_p),
        ("prefix_size", c_size_t),
        ("kernel", POINTER(Kernel)),
        ("reorder_limit", c_size_t),
        ("fd", c_int),
        ("without_maps", c_uint32),
    ]


class Sample(Structure):
    _fields_ = [
        *_fields(c_uint64, "number time period"),
        *_fields(c_uint32, "pid tid cpu event first depth"),
        ("comm", c_uint8 * 16),
        *_fields(c_uint32, "stack_end end_dso"),
        ("reserved", c_uint64),
    ]


RECORDING_COUNTERS = "bytes_read lost_records lost_samples raw_stacks late_samples"


class RecordingInfo(Structure):
    _fields_ = [
        ("size", c_size_t),
        *_fields(c_uint64, RECORDING_COUNTERS),
        *_fields(c_uint32, "event_count has_clock_data"),
        ("stack_ends", c_uint64 * 16),
        *_fields(c_uint64, "filtered_samples omissions clock_origin"),
    ]


class EventType(Structure):
    _fields_ = [
        ("size", c_size_t),
        ("name", c_char * 256),
        *_fields(c_bool, "has_time has_cpu has_period has_stacks"),
        ("stack_size", c_uint32),
        *_fields(c_uint64, "period frequency"),
        ("stack_source", c_int),
    ]


class Addresses(Structure):
    _fields_ = [
        *_fields(c_size_t, "size count"),
        ("addrs", c_void_p),
        *_fields(c_uint32, "space options"),
        *_fields(c_void_p, "pids dsos flags times"),
        *_fields(c_uint32, "pid dso flag reserved"),
        ("time", c_uint64),
    ]


class Samples(Structure):
    _fields_ = [
        ("count", c_size_t), ("at", c_void_p), ("batch", Addresses), ("first_number", c_uint64)
    ]


class Report(Structure):
    _fields_ = [
        ("size", c_size_t),
        *_fields(c_uint32, "format options"),
        *_fields(c_void_p, "write context"),
        ("event", c_char_p),
        ("baseline", c_void_p),
        *_fields(c_uint32, "threads limit"),
        ("keys", c_uint32 * MAX_KEYS),
        *_fields(c_char_p, "callers_of callees_of"),
    ]


class ReportInfo(Structure):
    _fields_ = [
        ("size", c_size_t),
        *_fields(c_uint64, "samples weight left_out"),
        *_fields(c_uint32, "event_count reserved"),
        ("event", c_char * 256),
    ]


class Column(Structure):
    _fields_ = [
        *_fields(c_void_p, "values validity"),
        ("first_bit", c_size_t),
        ("stride", c_ssize_t),
        ("width", c_size_t),
    ]


class Input(Structure):
    _fields_ = [("count", c_size_t), *_fields(Column, "addrs owners flags times")]


class Output(Structure):
    _fields_ = [
        *_fields(c_void_p, "symbols dsos build_ids symbol_validity dso_validity build_id_validity"),
        *_fields(c_void_p, "offsets offset_validity statuses list_offsets"),
        ("lists", c_uint32),
    ]


class Strings(Structure):
    _fields_ = _fields(c_size_t, "count size")


class Coded(Structure):
    _fields_ = [("count", c_size_t), *_fields(c_void_p, "indexes validity offsets bytes")]


class Wanted(Structure):
    _fields_ = [*_fields(c_uint32, "fields lists"), ("demangle", c_bool)]


class Batch(Structure):
    _fields_ = [
        *_fields(c_void_p, "samples addrs"),
        *_fields(c_size_t, "sample_count row_count capacity"),
        ("query", c_void_p),
        ("output", Output),
    ]


class ReplayOptions(Structure):
    _fields_ = [
        ("engine", c_void_p),
        ("recording", POINTER(RecordingOptions)),
        ("wanted", Wanted),
        ("batch_rows", c_size_t),
        ("threads", c_uint32),
        ("news_fd", c_int),
        ("profile", c_void_p),
        ("preload", c_bool),
    ]


class Progress(Structure):
    _fields_ = [
        ("recording", c_void_p),
        ("batch", POINTER(Batch)),
        ("message", c_char_p),
        ("result", c_int),
        ("has_ended", c_bool),
    ]


class Question(Structure):
    _fields_ = [("number", c_uint64), ("id", BuildId), ("debug", c_bool), ("path", c_char * 4096)]


library = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "libcolumns.abi3.so"))


def _check(result: int) -> None:
    if result:
        raise _errors.exception(result, library.symjet_last_error())


def _declare(name: str, returns: Any, *arguments: Any) -> None:
    function = getattr(library, name)
    function.restype = returns
    function.argtypes = arguments


_declare("symjet_last_error", c_char_p)
_declare("symjet_version", c_char_p)
_declare("symjet_status_name", c_char_p, c_int)
_declare("symjet_build_id_parse", c_bool, c_char_p, c_size_t, POINTER(BuildId))
_declare("symjet_build_id_format", c_char_p, POINTER(BuildId), c_char_p)
_declare("symjet_cache_create", _check, POINTER(CacheOptions), POINTER(c_void_p))
_declare("symjet_cache_destroy", None, c_void_p)
_declare("symjet_cache_add_file", _check, c_void_p, POINTER(BuildId), c_int)
_declare("symjet_cache_add_layout", _check, c_void_p, POINTER(BuildId), POINTER(Segment), c_size_t)
_declare("symjet_cache_rescan", None, c_void_p, POINTER(BuildId))
_declare("symjet_cache_forget", None, c_void_p, POINTER(BuildId))
_declare("symjet_engine_create", _check, POINTER(Options), POINTER(c_void_p))
_declare("symjet_engine_destroy", None, c_void_p)
_declare("symjet_engine_cache", c_void_p, c_void_p)
_declare("symjet_engine_stats", _check, c_void_p, POINTER(Stats))
_declare("symjet_update", _check, c_void_p, POINTER(Event), c_size_t)
_declare("symjet_add_maps", _check, c_void_p, c_uint32, c_uint64, c_char_p)
_declare("symjet_add_process", _check, c_void_p, c_uint32, c_uint64)
_declare("symjet_add_kernel", _check, c_void_p, POINTER(Kernel))
_declare("symjet_retire", _check, c_void_p, c_uint64)
_declare("symjet_rescan", None, c_void_p)
_declare("symjet_dso_open", _check, c_void_p, c_char_p, POINTER(BuildId), POINTER(c_uint32))
_declare("symjet_dso_close", None, c_void_p, c_uint32)
_declare("symjet_dso_info", _check, c_void_p, c_uint32, POINTER(DsoInfo))
_declare("symjet_dso_line_info", _check, c_void_p, c_uint32, POINTER(LineInfo))
_declare("symjet_preload", _check, c_void_p, POINTER(c_uint32), c_size_t)
_declare("symjet_preload_lines", _check, c_void_p, POINTER(c_uint32), c_size_t)
_declare("symjet_index", _check, POINTER(Indexing))
_declare("symjet_default_threads", c_uint32)
_declare("symjet_recording_info", _check, c_void_p, POINTER(RecordingInfo))
_declare("symjet_recording_event", _check, c_void_p, c_uint32, POINTER(EventType))
_declare("symjet_profile_create", _check, c_uint32, POINTER(c_void_p))
_declare("symjet_profile_destroy", None, c_void_p)
_declare("symjet_profile_merge", _check, c_void_p, c_void_p)
_declare("symjet_counter_create", _check, c_void_p, c_void_p, c_void_p, POINTER(c_void_p))
_declare("symjet_counter_destroy", None, c_void_p)
_declare("symjet_counter_add", _check, c_void_p, POINTER(Samples), c_void_p)
_declare("sjpy_report_write", _check, c_void_p, POINTER(Report), c_int, POINTER(ReportInfo))
_declare("sjpy_replay_start", _check, POINTER(ReplayOptions), POINTER(c_void_p))
_declare("sjpy_replay_stop", None, c_void_p)
_declare("sjpy_replay_destroy", None, c_void_p)
_declare("sjpy_replay_take", None, c_void_p, c_int, POINTER(Progress))
_declare("sjpy_batch_destroy", None, POINTER(Batch))
_declare("sjpy_supplier_create", _check, POINTER(c_void_p))
_declare("sjpy_supplier_destroy", None, c_void_p)
_declare("sjpy_supplier_next", c_bool, c_void_p, POINTER(Question))
_declare("sjpy_supplier_answer", None, c_void_p, c_uint64, c_int)
_declare("sjpy_supplier_close", None, c_void_p)
_declare("sjpy_plain_offsets", c_uint64, POINTER(Coded), c_void_p)
_declare("sjpy_plain_bytes", None, POINTER(Coded), c_void_p, c_void_p)
_declare("sjpy_dsos_open", _check, c_void_p, c_void_p, c_void_p, c_size_t, c_bool, c_void_p)
_declare("sjpy_dsos_close", None, c_void_p, c_void_p, c_size_t)
_declare("sjpy_query_create", c_void_p, c_void_p, c_int, c_bool)
_declare("sjpy_query_begin", None, c_void_p, POINTER(Output))
_declare("sjpy_query_size", c_size_t, c_void_p)
_declare("sjpy_query_destroy", None, c_void_p)
_declare("sjpy_query_append", c_int, c_void_p, POINTER(Input))
_declare("sjpy_query_error", c_char_p, c_void_p)
_declare("sjpy_query_strings", None, c_void_p, c_int, POINTER(Strings))
_declare("sjpy_query_copy_strings", None, c_void_p, c_int, c_size_t, c_void_p, c_void_p)
_declare("sjpy_query_copy_list", None, c_void_p, c_int, c_void_p, c_void_p)
_declare("memfd_create", c_int, c_char_p, c_uint32)  # libc's: conda's Python lacks it

STATUSES: list[str] = [library.symjet_status_name(i).decode() for i in range(STATUS_COUNT)]


# ctypes would cut a number that is too wide, and a path at its first NUL, in silence.


def unsigned(value: SupportsIndex, bits: int, what: str) -> int:
    number = operator.index(value)
    if not 0 <= number < 1 << bits:
        raise ValueError(f"{what} must be from 0 to 2**{bits} - 1, not {number}")
    return number


def word(value: SupportsIndex, bits: int, what: str) -> int:
    """Also takes a negative number, as the signed reading of the same bits."""
    number = operator.index(value)
    return unsigned(number + (1 << bits) if -(1 << bits - 1) <= number < 0 else number, bits, what)


def threads(count: int) -> int:
    if not 0 <= count <= MAX_THREADS:
        raise ValueError(f"threads must be from 0 to {MAX_THREADS}, not {count}")
    return count


def path(value: Path | None) -> bytes | None:
    encoded = None if value is None else os.fsencode(value)
    if encoded and b"\0" in encoded:
        raise ValueError("embedded null byte")
    return encoded


def path_list(paths: Path | Iterable[Path]) -> Any:
    """A list that ends with NULL, or None if it would be empty."""
    listed = [paths] if isinstance(paths, (str, bytes, os.PathLike)) else list(paths)
    return (c_char_p * (len(listed) + 1))(*map(path, listed)) if listed else None


def build_id(value: str | bytes) -> BuildId:
    """From the text of any kind of id, or from a GNU build-id's own bytes."""
    digits = value if isinstance(value, str) else value.hex()
    encoded = digits.encode(errors="replace")
    parsed = BuildId()
    if not library.symjet_build_id_parse(encoded, len(encoded), parsed):
        raise ValueError(f"not a build-id: {value!r}")
    return parsed


def build_id_text(value: BuildId) -> str | None:
    text = ctypes.create_string_buffer(2 * BUILD_ID_MAX + 1)
    library.symjet_build_id_format(value, text)
    return text.value.decode() or None


def segment_array(segments: Iterable[Any]) -> Any:
    listed = [
        Segment(
            *(word(getattr(segment, name), 64, name) for name in SEGMENT.split()),
            unsigned(segment.flags, 32, "flags"),
        )
        for segment in segments
    ]
    return (Segment * len(listed))(*listed)
