import ctypes
import subprocess
import unittest
from importlib import metadata, resources
from pathlib import Path
from typing import get_args

import symjet
from symjet import _abi, _errors, _events, _reports

ROOT = Path(__file__).resolve().parents[2]
STRUCTS = {
    "symjet_build_id": _abi.BuildId, "symjet_options": _abi.Options, "symjet_event": _abi.Event,
    "symjet_kernel": _abi.Kernel, "symjet_dso_info": _abi.DsoInfo, "symjet_stats": _abi.Stats,
    "sjpy_column": _abi.Column, "sjpy_input": _abi.Input, "sjpy_output": _abi.Output,
    "sjpy_strings": _abi.Strings, "symjet_cache_options": _abi.CacheOptions,
    "symjet_line_info": _abi.LineInfo, "symjet_recording_options": _abi.RecordingOptions,
    "symjet_sample": _abi.Sample, "symjet_recording_info": _abi.RecordingInfo,
    "symjet_event_type": _abi.EventType, "sjpy_wanted": _abi.Wanted, "sjpy_batch": _abi.Batch,
    "sjpy_replay_options": _abi.ReplayOptions, "sjpy_progress": _abi.Progress,
    "symjet_indexed": _abi.Indexed, "symjet_indexing": _abi.Indexing,
    "symjet_debuginfod": _abi.Debuginfod, "symjet_segment": _abi.Segment,
    "sjpy_question": _abi.Question, "sjpy_coded": _abi.Coded, "symjet_batch": _abi.Addresses,
    "symjet_samples": _abi.Samples, "symjet_report": _abi.Report,
    "symjet_report_info": _abi.ReportInfo,
}


def facts():
    for tag, struct in STRUCTS.items():
        yield f"sizeof(struct {tag})", ctypes.sizeof(struct)
        for name, _ in struct._fields_:
            yield f"offsetof(struct {tag}, {name})", getattr(struct, name).offset
            yield f"sizeof(((struct {tag} *)0)->{name})", getattr(struct, name).size
    for prefix, flags in (
        ("ADDR", symjet.AddressFlag), ("MAP", symjet.MapFlag), ("DETAIL", symjet.Detail)
    ):
        yield from ((f"SYMJET_{prefix}_{flag.name}", flag.value) for flag in flags)
    for event, kind in _events._KINDS.items():
        yield f"SYMJET_EVENT_{event.__name__.upper()}", kind
    for name in "SPACE_RUNTIME", "SPACE_OFFSET", "SPACE_OBJDUMP", "STATUS_COUNT", "FIRST_SYMBOL":
        yield f"SYMJET_{name}", getattr(_abi, name)
    for name in "UNKNOWN_MACHINE", "THIS_MACHINE", "OTHER_MACHINE":
        yield f"SYMJET_{name}", getattr(_abi, name)
    for name in "SYMBOLS", "DSOS", "BUILD_IDS", "FUNCTIONS", "FILES":
        yield f"SJPY_{name}", getattr(_abi, name)
    for name in "TAKE_NOTHING", "TAKE_FULL", "TAKE_ANY":
        yield f"SJPY_{name}", getattr(_abi, name)
    for number, name in enumerate(_abi.INDEX_OUTCOMES):
        yield f"SYMJET_INDEX_{name.upper()}", number
    for number, name in enumerate(_abi.STACK_ENDS):
        yield f"SYMJET_STACK_{name.upper()}", number
    yield "SYMJET_STACK_END_COUNT", len(_abi.STACK_ENDS)
    for bit, name in enumerate(_abi.OMISSIONS):
        yield f"SYMJET_OMITS_{name.upper()}", 1 << bit
    for number, name in enumerate(_abi.FIELDS):
        yield f"SJPY_FIELD_{name.upper()}", number
    for number, name in enumerate(_abi.LISTS):
        yield f"SJPY_LIST_{name.upper()}", number
    for number, name in enumerate(_abi.LINE_SOURCES):
        yield f"SYMJET_LINES_{name.upper()}" if name else "SYMJET_NO_LINES", number
    yield from ((f"SYMJET_SUPPLY_{answer.name}", answer.value) for answer in symjet.Supply)
    for number, name in enumerate(get_args(_reports.Format)):
        yield f"SYMJET_REPORT_{name.upper()}", number
    for number, name in enumerate(get_args(_reports.Key), 1):
        yield f"SYMJET_KEY_{name.upper()}", number
    for bit, name in enumerate(_abi.REPORT_OPTIONS):
        yield f"SYMJET_REPORT_{name.upper()}", 1 << bit
    yield "SYMJET_ALL_DETAILS", symjet.Detail.ALL.value
    yield "SYMJET_MAX_KEYS", _abi.MAX_KEYS
    yield "SJ_MAX_THREADS", _abi.MAX_THREADS
    yield "SYMJET_KERNEL_PID", symjet.KERNEL_PID
    yield "SYMJET_TOO_LARGE", max(_errors._EXCEPTIONS)


class Abi(unittest.TestCase):
    def test_layouts_and_constants_are_those_of_the_headers(self):
        checks = [f'_Static_assert({left} == {right}, "{left}");' for left, right in facts()]
        headers = [f'#include "{header}"' for header in ROOT.glob("python/native/*.h")]
        headers.append('#include "base/limits.h"')
        subprocess.run(
            ["gcc", "-fsyntax-only", "-D_GNU_SOURCE", "-I", ROOT, "-I", ROOT / "include",
             "-x", "c", "-"],
            input="\n".join(headers + checks), text=True, check=True,
        )

    def test_wheel_is_typed_and_carries_the_library(self):
        self.assertEqual(metadata.version("symjet"), symjet.__version__)
        self.assertTrue(resources.files("symjet").joinpath("py.typed").is_file())
        self.assertNotIn("libsymjet.so", Path("/proc/self/maps").read_text())
