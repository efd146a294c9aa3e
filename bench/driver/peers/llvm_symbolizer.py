"""LLVM's symbolizer."""
from pathlib import Path

from ..command import Command
from . import LLVM_SYMBOLIZER, Peer


def command(elf: Path, addresses: Path) -> Command:
    # From standard input it would flush after every answer; from a response file it does not.
    return Command([LLVM_SYMBOLIZER, f"--obj={elf}", "--no-inlines", "--no-demangle",
                    "--output-style=GNU", f"@{addresses}"])


PEER = Peer(LLVM_SYMBOLIZER, command, lambda lines: lines[::2])
