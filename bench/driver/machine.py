"""Describes where the figures were taken."""
import os
import platform
import re
import shutil
from datetime import datetime, timezone
from pathlib import Path

from .command import Command
from .peers import GSYMUTIL, all_peers
from .result import Failed


def version(program: str) -> str:
    try:
        found = re.search(r"\d+(\.\d+)+", Command([program, "--version"]).output().decode())
    except Failed:
        found = None
    return found[0] if found else "unknown"


def describe() -> dict[str, str]:
    cpuinfo = Path("/proc/cpuinfo").read_text()
    model = re.search(r"^model name\s*: (.*)", cpuinfo, re.MULTILINE)
    vectors = [flag for flag in ("avx2", "avx512f", "asimd") if flag in cpuinfo.split()]
    programs = ["perf", "samply", *(peer.program for peer in all_peers()), GSYMUTIL]
    return {
        "date": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "cpu": model[1] if model else platform.machine(),
        "cpus": str(len(os.sched_getaffinity(0))),
        "vectors": " ".join(vectors),
        "kernel": platform.release(),
        "peers": ", ".join(f"{name} {version(name)}" for name in programs if shutil.which(name)),
        "absent": ", ".join(name for name in programs if not shutil.which(name)),
    }
