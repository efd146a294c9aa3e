"""Symbolizers that are commands. Each module here defines one, as PEER."""
import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..command import Command

LLVM_SYMBOLIZER, GSYMUTIL = "llvm-symbolizer-22", "llvm-gsymutil-22"


@dataclass(frozen=True)
class Peer:
    program: str
    # From an ELF file and a file of its addresses, in hex with 0x, one a line.
    command: Callable[[Path, Path], Command]
    # From the lines of its output, a mangled name for each address.
    names: Callable[[list[str]], list[str]]
    is_slow: bool = False  # timed on fewer addresses


def all_peers() -> list[Peer]:
    return [importlib.import_module(f"{__name__}.{module.name}").PEER
            for module in pkgutil.iter_modules(__path__)]
